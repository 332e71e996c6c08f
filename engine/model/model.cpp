#include "engine/model/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace trainer {
namespace {

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

std::string find_split_flaw(const Node& node, const Schema& schema) {
  if (node.feature >= schema.features.size()) return "a split on a feature that does not exist";
  const Feature& feature = schema.features[node.feature];
  if (node.categorical() != feature.categorical()) return "a split of the wrong kind for its feature";
  for (const u32 category : node.list_left_categories()) {
    if (category == 0 || category > feature.categories.size()) return "a split on a category that does not exist";
  }
  if (std::isnan(node.threshold)) return "a threshold that is not a number";
  if (std::isnan(node.gain) || std::isnan(node.value)) return "a gain or node value that is not a number";
  return {};
}

// Children come after their parents and none has two, so counting shows that the links form one tree.
bool links_form_a_tree(const Tree& tree) {
  if (tree.leaves.size() != tree.nodes.size() + 1) return false;
  std::vector<bool> has_parent(tree.nodes.size() + tree.leaves.size());
  for (std::size_t node = 0; node < tree.nodes.size(); ++node) {
    for (const i32 child : {tree.nodes[node].left, tree.nodes[node].right}) {
      const std::size_t number = child >= 0 ? child : ~child;
      if (child >= 0 ? number <= node || number >= tree.nodes.size() : number >= tree.leaves.size()) return false;
      const std::size_t place = child >= 0 ? number : tree.nodes.size() + number;
      if (has_parent[place]) return false;
      has_parent[place] = true;
    }
  }
  return true;
}

bool quantiles_are_sound(const Model& model) {
  const std::vector<double>& quantiles = model.quantiles;
  if (quantiles.empty()) return model.transform != Transform::kAscending;
  return all_finite(quantiles) && std::ranges::is_sorted(quantiles) && quantiles.size() == model.base_scores.size() &&
         model.transform == (quantiles.size() > 1 ? Transform::kAscending : Transform::kIdentity) &&
         model.schema.classes.empty();
}

std::string find_tree_flaw(const Tree& tree, const Schema& schema) {
  if (tree.leaves.size() > kMaxTreeLeaves) return fmt::format("more than {} leaves", kMaxTreeLeaves);
  if (!links_form_a_tree(tree)) return "links that do not form a tree";
  for (const Node& node : tree.nodes) {
    if (std::string flaw = find_split_flaw(node, schema); !flaw.empty()) return flaw;
  }
  for (const LinearLeaf& leaf : tree.linear) {
    if (!leaf.is_sound(schema.features.size())) return "a linear leaf that is not sound";
  }
  for (const Leaf& leaf : tree.leaves) {
    if (!std::isfinite(leaf.value)) return "a leaf value that is not finite";
    if (!std::isfinite(leaf.hessian)) return "a hessian that is not finite";
  }
  return {};
}

}  // namespace

std::vector<double> Model::raw_scores(std::span<const double> row) const {
  std::vector<double> scores(output_count);
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    double& sum = scores[tree % output_count];
    sum += trees[tree].value(row);
    if (sums_in_floats()) sum = static_cast<float>(sum);
  }
  for (std::size_t place = 0; place < scores.size(); ++place) scores[place] = raw_score(place, scores[place]);
  return scores;
}

bool Model::has_linear_leaves() const {
  return std::ranges::any_of(trees, [](const Tree& tree) { return !tree.linear.empty(); });
}

std::size_t Model::leading_output(std::span<const double> raw) const {
  if (!has_several_classes()) return central_quantile(quantiles);
  // Raw scores still differ where their probabilities have rounded alike.
  if (!decision.calibrates()) return std::ranges::max_element(raw) - raw.begin();
  std::vector<double> probabilities(raw.begin(), raw.end());
  predict(probabilities);
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

double Model::leading_score(std::span<const double> raw) const {
  const std::size_t output = leading_output(raw);
  return has_several_classes() ? static_cast<double>(output) : raw[output];
}

std::string find_flaw(const Model& model) {
  const std::size_t class_count = model.output_count;
  if (model.schema.features.empty()) return "there are no features";
  if (model.transform > kLastTransform) return "the output transform is unknown";
  if (!std::isfinite(model.sigmoid_slope) || model.sigmoid_slope <= 0) return "the sigmoid's slope is not positive";
  if (class_count == 0 || model.trees.size() % class_count != 0) return "the trees do not make whole rounds";
  if (!quantiles_are_sound(model)) return "the quantiles do not suit the outputs";
  const std::size_t more_labels = model.schema.more_labels.size();
  if (more_labels > 0 && (more_labels + 1 != class_count || !model.quantiles.empty() || !model.decision.empty()))
    return "the labels do not suit the outputs";
  if (class_count > 1 && more_labels == 0 && model.quantiles.empty() && model.schema.classes.size() != class_count)
    return "a round lacks one tree for each class";
  if (model.base_scores.size() != class_count) return "there is not one base score for each class";
  if (!all_finite(model.base_scores)) return "a base score is not finite";
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
    const std::string flaw = find_tree_flaw(model.trees[tree], model.schema);
    if (!flaw.empty()) return fmt::format("tree {} has {}", tree, flaw);
  }
  return find_decision_flaw(model.decision, model.transform, model.base_scores.size());
}

}  // namespace trainer
