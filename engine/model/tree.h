// One decision tree over raw feature values.
//
// A row is one double per feature of the schema: a number, NaN where it is missing, or for a categorical
// feature the category's number, with 0 for a missing or unseen one.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/model/linear_leaf.h"

namespace trainer {

// LightGBM takes a value this near zero for zero.
inline constexpr double kLightGbmZero = 1e-35F;
// Far above what training allows, for imported models.
inline constexpr std::size_t kMaxTreeLeaves = std::size_t{1} << 24;

// Numbered as in LightGBM: node 0 is the root, and a node's children come after it.
struct Node {
  u32 feature = 0;
  i32 left = 0;   // a node, or ~leaf
  i32 right = 0;  // likewise

  // A numeric feature:
  double threshold = 0;  // a value up to and including it goes left; may be infinite, never NaN
  bool missing_left = false;
  bool zero_is_missing = false;  // imported models only: values within kLightGbmZero count as missing

  // A categorical feature: a bit set of the category numbers that go left, at least one word long.
  // Numbers past its end go right. So does 0, always.
  std::vector<u32> left_categories;

  double gain = 0;
  double value = 0;  // what the node would add to the score as a leaf
  u64 row_count = 0;

  [[nodiscard]] bool categorical() const { return !left_categories.empty(); }
  [[nodiscard]] bool has_category(std::size_t category) const;
  void add_category(std::size_t category);
  [[nodiscard]] std::vector<u32> list_left_categories() const;
  [[nodiscard]] bool goes_left(double feature_value) const;

  bool operator==(const Node&) const = default;
};

struct Leaf {
  double value = 0;   // with the learning rate applied
  u64 row_count = 0;  // 0 throughout a model imported from XGBoost, which keeps only hessians
  double hessian = 0;

  bool operator==(const Leaf&) const = default;
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<Leaf> leaves;             // one more than nodes
  std::vector<LinearLeaf> linear = {};  // empty, or by leaf; Leaf::value is then their fallback

  // A node, or ~0 in a tree of one leaf.
  [[nodiscard]] i32 root() const { return nodes.empty() ? ~0 : 0; }
  // The plain walk, which defines what the fast predictors must give.
  [[nodiscard]] u32 find_leaf(std::span<const double> row) const;
  [[nodiscard]] double value(std::span<const double> row) const;
  // Of the leaves under each node.
  [[nodiscard]] std::vector<double> node_hessians() const;
  // Splits on the longest path.
  [[nodiscard]] u32 depth() const;

  bool operator==(const Tree&) const = default;
};

}  // namespace trainer
