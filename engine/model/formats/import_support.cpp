#include "engine/model/formats/import_support.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "engine/base/text.h"
#include "engine/columns/numbers.h"

namespace trainer {
namespace {

constexpr std::array<std::pair<std::string_view, Transform>, 17> kTransforms = {{
    {"regression", Transform::kIdentity},
    {"regression_l1", Transform::kIdentity},
    {"huber", Transform::kIdentity},
    {"fair", Transform::kIdentity},
    {"quantile", Transform::kIdentity},
    {"mape", Transform::kIdentity},
    {"lambdarank", Transform::kIdentity},
    {"rank_xendcg", Transform::kIdentity},
    {"custom", Transform::kIdentity},
    {"poisson", Transform::kExp},
    {"gamma", Transform::kExp},
    {"tweedie", Transform::kExp},
    {"binary", Transform::kSigmoid},
    {"cross_entropy", Transform::kSigmoid},
    {"multiclassova", Transform::kSigmoid},
    {"multiclass", Transform::kSoftmax},
    {"cross_entropy_lambda", Transform::kSoftplus},
}};

}  // namespace

void require_sound(bool sound, std::string_view part) {
  if (!sound) fail(Fault::kData, "the file is damaged or cut short ({})", part);
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
  return parts;
}

void add_feature(Schema& schema, std::string_view name, bool categorical) {
  Feature& feature = schema.features.emplace_back();
  feature.name = feature.column = name;
  feature.kind = categorical ? FeatureKind::kCategorical : FeatureKind::kNumeric;
}

void set_categories(Feature& feature, const std::vector<std::string>& names) {
  std::set<std::string> seen = {""};
  for (const std::string& name : names) {
    feature.categories.push_back(category_text(normal_form(name), Decimal::kPoint));
    if (seen.insert(feature.categories.back()).second) continue;
    fail(Fault::kData, "feature {:?} has the category {:?}, which a table cannot tell from {}; rename it and retrain",
         feature.name, name, feature.categories.back().empty() ? "a missing value" : "another one");
  }
}

void set_classes(Schema& schema, std::span<const std::string> names, Fault fault) {
  std::set<std::string> seen = {""};
  schema.classes.clear();
  for (const std::string& name : names) {
    schema.classes.push_back(canonical_category(normal_form(name), Decimal::kPoint));
    if (!seen.insert(schema.classes.back()).second) fail(fault, "the class {:?} is empty or comes twice", name);
  }
}

double threshold_below(float limit) {
  constexpr float kEndless = std::numeric_limits<float>::infinity();
  if (limit == -kEndless) return limit;
  const auto widened = [](float value) { return std::isinf(value) ? std::copysign(0x1p128, value) : double{value}; };
  const double middle = (widened(std::nextafter(limit, -kEndless)) + widened(limit)) / 2;
  return static_cast<float>(middle) < limit ? middle : std::nextafter(middle, double{-kEndless});
}

void fill_node_values(Tree& tree) {
  const std::vector<double> hessians = tree.node_hessians();
  const auto moment = [&](i32 place) {
    return place < 0 ? tree.leaves[~place].value * tree.leaves[~place].hessian
                     : tree.nodes[place].value * hessians[place];
  };
  for (std::size_t place = hessians.size(); place-- > 0;) {
    Node& node = tree.nodes[place];
    if (hessians[place] > 0) node.value = (moment(node.left) + moment(node.right)) / hessians[place];
  }
}

void set_objective(Model& model, std::string_view objective) {
  const auto* found = std::ranges::find(kTransforms, objective, [](const auto& entry) { return entry.first; });
  if (found == kTransforms.end()) fail(Fault::kData, "its objective {:?} is not supported", objective);
  model.objective = objective;
  model.transform = found->second;
  require_sound(objective == "custom" || objective.starts_with("multiclass") == (model.output_count > 1),
                "its objective does not fit its number of classes");
  const u32 class_count = objective == "binary" ? 2 : model.output_count;
  for (u32 number = 0; class_count > 1 && number < class_count; ++number) {
    model.schema.classes.push_back(std::to_string(number));
  }
}

}  // namespace trainer
