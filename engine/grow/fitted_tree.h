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

// A tree for each output. Of a shared tree only the first has the branches and gains.
using Round = std::vector<FittedTree>;

// The tree that holds the branches and gains of this output's.
inline const FittedTree& shape_of(const Round& round, std::size_t output) {
  return round[round[output].branches.size() + 1 == round[output].leaves.size() ? output : 0];
}

// What each leaf adds to a score, in whole steps. Rounding never reverses the order of two outputs.
std::vector<i64> leaf_steps(const FittedTree& tree, double weight);

// One output's tree over raw values. A step is 2^score_exponent.
Tree model_tree(const Round& round, std::size_t output, double weight, i32 score_exponent, const Schema& schema);

}  // namespace trainer
