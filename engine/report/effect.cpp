#include "engine/report/effect.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "shaders/common/layout.h"

namespace trainer {
namespace {

double left_share(const Tree& tree, const Node& node) {
  const auto rows = [&](i32 child) {
    return static_cast<double>(child < 0 ? tree.leaves[~child].row_count : tree.nodes[child].row_count);
  };
  const double both = rows(node.left) + rows(node.right);
  return both > 0 ? rows(node.left) / both : 0.5;
}

// With kNone for `feature`, the tree's plain mean.
double mean_value(const Tree& tree, u32 feature, double value) {
  std::vector<double> means(tree.nodes.size());
  const auto mean = [&](i32 child) { return child < 0 ? tree.leaves[~child].value : means[child]; };
  for (std::size_t place = tree.nodes.size(); place-- > 0;) {
    const Node& node = tree.nodes[place];
    const double left = node.feature == feature ? static_cast<double>(node.goes_left(value)) : left_share(tree, node);
    means[place] = left * mean(node.left) + (1 - left) * mean(node.right);
  }
  return mean(tree.root());
}

}  // namespace

std::vector<std::vector<double>> feature_effects(const Model& model, u32 feature, const std::vector<double>& values) {
  std::vector<std::pair<std::size_t, double>> users;  // the trees that split on the feature, with their plain means
  for (std::size_t place = 0; place < model.trees.size(); ++place) {
    const Tree& tree = model.trees[place];
    if (std::ranges::count(tree.nodes, feature, &Node::feature) > 0)
      users.emplace_back(place, mean_value(tree, kNone, 0));
  }
  std::vector effects(values.size(), std::vector<double>(model.output_count));
  parallel_for(values.size(), [&](std::size_t i) {
    for (const auto& [place, mean] : users) {
      effects[i][place % model.output_count] +=
          (mean_value(model.trees[place], feature, values[i]) - mean) / model.divisor();
    }
  });
  return effects;
}

}  // namespace trainer
