#include "engine/grow/constraints.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

#include "engine/base/error.h"

namespace trainer {
namespace {

std::string feature_list(const Schema& schema) {
  constexpr std::size_t kMostShown = 12;
  std::string list;
  for (std::size_t feature = 0; feature < min(schema.features.size(), kMostShown); ++feature) {
    list += fmt::format("{}\"{}\"", feature == 0 ? "" : ", ", schema.features[feature].name);
  }
  return schema.features.size() > kMostShown ? list + ", .." : list;
}

// A feature's name, a position such as "#3", or the name of a column of dates, which stands for all of its parts.
std::vector<u32> features_named(const std::string& name, const Schema& schema, std::string_view key) {
  if (const auto feature = schema.find_feature(name)) return {*feature};
  std::vector<u32> features;
  for (u32 feature = 0; feature < schema.features.size(); ++feature) {
    if (schema.features[feature].column == name) features.push_back(feature);
  }
  if (!features.empty()) return features;

  if (name.starts_with('#')) {
    u32 position = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + 1, end, position);
    if (parsed.ec == std::errc() && parsed.ptr == end && position < schema.features.size()) return {position};
  }
  fail(Fault::kUsage, "{} names \"{}\", which is not a feature; the {} features, counted from 0, are {}", key, name,
       schema.features.size(), feature_list(schema));
}

u32 monotone_feature(const std::string& name, const Schema& schema) {
  const std::vector<u32> features = features_named(name, schema, "monotone_constraints");
  if (features.size() > 1) {
    fail(Fault::kUsage, "monotone_constraints names \"{}\", a column of dates; name one of its parts, such as \"{}\"",
         name, schema.features[features.front()].name);
  }
  return features.front();
}

void bind_monotone(const TrainParams& params, const Schema& schema, std::vector<FeatureRules>& rules) {
  const auto& entries = params.monotone_constraints;
  for (u32 position = 0; position < entries.size(); ++position) {
    const auto& [name, direction] = entries[position];
    if (name.empty() && entries.size() != rules.size()) {
      fail(Fault::kUsage, "monotone_constraints has {} entries for the {} features {}; give one each, or give names",
           entries.size(), rules.size(), feature_list(schema));
    }
    const u32 feature = name.empty() ? position : monotone_feature(name, schema);
    if (direction != 0 && schema.features[feature].categorical()) {
      fail(Fault::kUsage, "monotone_constraints: \"{}\" is categorical, so it has no order; constrain numeric features",
           schema.features[feature].name);
    }
    rules[feature].monotone = direction;
  }
}

void bind_interactions(const TrainParams& params, const Schema& schema, std::vector<FeatureRules>& rules) {
  const auto& groups = params.interaction_constraints;
  if (groups.size() > kMaxInteractionGroups) {
    fail(Fault::kUsage, "interaction_constraints has {} groups; use at most {}", groups.size(), kMaxInteractionGroups);
  }
  for (FeatureRules& feature : rules) feature.groups = groups.empty() ? ~u64{0} : 0;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::string& name : groups[group]) {
      for (const u32 feature : features_named(name, schema, "interaction_constraints")) {
        rules[feature].groups |= u64{1} << group;
      }
    }
  }
}

}  // namespace

std::vector<FeatureRules> feature_rules(const TrainParams& params, const Schema& schema) {
  std::vector<FeatureRules> rules(schema.features.size());
  bind_monotone(params, schema, rules);
  bind_interactions(params, schema, rules);
  return rules;
}

}  // namespace trainer
