// Trees as the boosting loop keeps them: over bins, with outputs that no learning rate has touched yet.
#pragma once

#include <vector>

#include "engine/columns/schema.h"
#include "engine/grow/grower.h"
#include "engine/model/tree.h"

namespace trainer {

struct FittedLeaf {
  double output = 0;  // in steps of the score, but not yet whole
  double hessian = 0;
  u64 row_count = 0;

  bool operator==(const FittedLeaf&) const = default;
};

struct FittedTree {
  BinnedTree branches;
  std::vector<double> gains;  // by branch
  std::vector<FittedLeaf> leaves;
  std::vector<LinearLeaf> linear = {};  // as in a Tree, and in raw scores

  bool operator==(const FittedTree&) const = default;
};

// One tree, or one for each class.
using Round = std::vector<FittedTree>;

// What each leaf adds to a score, in whole steps. Rounding never reverses the order of two outputs.
std::vector<i64> leaf_steps(const FittedTree& tree, double weight);

// The same tree over raw values. A step is 2^score_exponent.
Tree model_tree(const FittedTree& tree, double weight, i32 score_exponent, const Schema& schema);

}  // namespace trainer
