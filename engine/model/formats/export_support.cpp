#include "engine/model/formats/export_support.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/log.h"
#include "engine/columns/derivation.h"

namespace trainer {

std::vector<std::string> export_names(const Schema& schema, const std::function<std::string(std::string)>& legalise) {
  std::vector<std::string> names(schema.features.size());
  std::set<std::string> taken;
  for (std::size_t feature = 0; feature < names.size(); ++feature) {
    const std::string& name = schema.features[feature].name;
    if (legalise(name) == name && taken.insert(name).second) names[feature] = name;
  }
  for (std::size_t feature = 0; feature < names.size(); ++feature) {
    if (!names[feature].empty()) continue;
    const std::string& name = schema.features[feature].name;
    const std::string stem = name.empty() ? "feature" : legalise(name);
    names[feature] = stem;
    for (int copy = 2; !taken.insert(names[feature]).second; ++copy) names[feature] = fmt::format("{}_{}", stem, copy);
    info("feature {:?} is exported as {:?}", name, names[feature]);
  }
  return names;
}

void warn_of_date_parts(const Schema& schema, std::string_view format) {
  std::vector<std::string_view> names;
  for (const Feature& feature : schema.features) {
    if (feature.date_part != DatePart{} || feature.derived) names.push_back(feature.name);
  }
  if (names.empty()) return;
  warn(Fault::kData, "{} cannot {}, so the caller must compute {:?} as numbers, as `trainer transform` does", format,
       has_derived_features(schema) ? "derive features" : "read dates", fmt::join(names, ", "));
}

bool categories_are_values(const Feature& feature) {
  const auto is_boolean = [](const std::string& text) { return text == "true" || text == "false"; };
  const auto is_number = [](const std::string& text) {
    return text.find_first_not_of("0123456789+-.e") == std::string::npos && nlohmann::json::accept(text);
  };
  return std::ranges::all_of(feature.categories, is_boolean) || std::ranges::all_of(feature.categories, is_number);
}

void warn_of_lost_splits(const Model& model, std::string_view reason, const std::function<bool(const Node&)>& is_lost) {
  std::set<std::string_view> names;
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      if (!node.categorical() && is_lost(node)) names.insert(model.schema.features[node.feature].name);
    }
  }
  if (names.empty()) return;
  warn(Fault::kData,
       "{}, so the export cannot carry some splits on {:?} and will predict differently; rescale and retrain", reason,
       fmt::join(names, ", "));
}

std::vector<Tree> trees_or_stumps(const Model& model) {
  if (!model.trees.empty()) return model.trees;
  return {model.output_count, Tree{.nodes = {}, .leaves = {Leaf{}}}};
}

}  // namespace trainer
