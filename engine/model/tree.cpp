#include "engine/model/tree.h"

#include <bit>
#include <cmath>

namespace trainer {

bool Node::has_category(std::size_t category) const {
  return category / 32 < left_categories.size() && ((left_categories[category / 32] >> (category % 32)) & 1U) != 0;
}

void Node::add_category(std::size_t category) {
  if (category / 32 >= left_categories.size()) left_categories.resize(category / 32 + 1);
  left_categories[category / 32] |= 1U << (category % 32);
}

std::vector<u32> Node::list_left_categories() const {
  std::vector<u32> categories;
  for (u32 word = 0; word < left_categories.size(); ++word) {
    for (u32 bits = left_categories[word]; bits != 0; bits &= bits - 1) {
      categories.push_back(32 * word + std::countr_zero(bits));
    }
  }
  return categories;
}

bool Node::goes_left(double feature_value) const {
  if (categorical()) return has_category(feature_value > 0 ? static_cast<std::size_t>(feature_value) : 0);
  if (std::isnan(feature_value) || (zero_is_missing && std::abs(feature_value) <= kLightGbmZero)) return missing_left;
  return feature_value <= threshold;
}

u32 Tree::find_leaf(std::span<const double> row) const {
  i32 place = root();
  while (place >= 0) {
    const Node& node = nodes[place];
    place = node.goes_left(row[node.feature]) ? node.left : node.right;
  }
  return ~place;
}

double Tree::value(std::span<const double> row) const {
  const u32 leaf = find_leaf(row);
  return linear.empty() ? leaves[leaf].value : linear[leaf].value(row, leaves[leaf].value);
}

std::vector<double> Tree::node_hessians() const {
  std::vector<double> sums(nodes.size());
  const auto hessian = [&](i32 place) { return place < 0 ? leaves[~place].hessian : sums[place]; };
  for (std::size_t node = nodes.size(); node-- > 0;)
    sums[node] = hessian(nodes[node].left) + hessian(nodes[node].right);
  return sums;
}

u32 Tree::depth() const {
  std::vector<u32> depths(nodes.size(), 1);
  u32 deepest = 0;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    deepest = max(deepest, depths[node]);
    for (const i32 child : {nodes[node].left, nodes[node].right}) {
      if (child >= 0) depths[child] = depths[node] + 1;
    }
  }
  return deepest;
}

}  // namespace trainer
