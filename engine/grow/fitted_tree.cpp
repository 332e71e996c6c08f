#include "engine/grow/fitted_tree.h"

#include <cmath>
#include <limits>

#include "engine/objective/numbers.h"
#include "shaders/common/score.h"

namespace trainer {
namespace {

Node model_node(const Branch& branch, const Feature& feature) {
  Node node;
  node.feature = branch.feature;
  node.left = branch.left;
  node.right = branch.right;
  if (feature.categorical()) {
    node.left_categories = branch.left_bins;
  } else {
    // The last bin of values has no edge: a split there parts the missing values from all others.
    const u32 bin = branch.choice >> 1;
    node.threshold = bin < feature.edges.size() ? feature.edges[bin] : std::numeric_limits<double>::infinity();
    node.missing_left = (branch.choice & 1U) != 0;
  }
  return node;
}

// A node's value is the mean of its leaves' values by hessian, which is the Newton step over its rows.
void describe_nodes(Tree& tree) {
  std::vector<Leaf> merged(tree.nodes.size());
  const auto as_leaf = [&](i32 child) { return child < 0 ? tree.leaves[~child] : merged[child]; };
  for (std::size_t node = tree.nodes.size(); node-- > 0;) {
    const Leaf left = as_leaf(tree.nodes[node].left);
    const Leaf right = as_leaf(tree.nodes[node].right);
    const double hessian = min(left.hessian + right.hessian, std::numeric_limits<double>::max());
    const double left_share = hessian > 0 ? left.hessian / hessian : 0.5;
    merged[node] = {.value = left.value * left_share + right.value * (1 - left_share),
                    .row_count = left.row_count + right.row_count,
                    .hessian = hessian};
    tree.nodes[node].value = merged[node].value;
    tree.nodes[node].row_count = merged[node].row_count;
  }
}

}  // namespace

std::vector<i64> leaf_steps(const FittedTree& tree, double weight) {
  std::vector<i64> steps(tree.leaves.size());
  for (std::size_t leaf = 0; leaf < steps.size(); ++leaf) {
    steps[leaf] = rounded(tree.leaves[leaf].output * weight, kScoreLimit);
  }
  return steps;
}

Tree model_tree(const Round& round, std::size_t output, double weight, i32 score_exponent, const Schema& schema) {
  const FittedTree& tree = round[output];
  const FittedTree& shape = shape_of(round, output);
  Tree result;
  result.nodes.reserve(shape.branches.size());
  for (std::size_t branch = 0; branch < shape.branches.size(); ++branch) {
    result.nodes.push_back(model_node(shape.branches[branch], schema.features[shape.branches[branch].feature]));
    result.nodes.back().gain = shape.gains[branch];
  }
  const std::vector<i64> steps = leaf_steps(tree, weight);
  result.leaves.reserve(steps.size());
  for (std::size_t leaf = 0; leaf < steps.size(); ++leaf) {
    result.leaves.push_back({.value = std::ldexp(static_cast<double>(steps[leaf]), score_exponent),
                             .row_count = tree.leaves[leaf].row_count,
                             .hessian = tree.leaves[leaf].hessian});
  }
  result.linear = tree.linear;
  for (LinearLeaf& leaf : result.linear) leaf.rescale(weight);
  describe_nodes(result);
  return result;
}

}  // namespace trainer
