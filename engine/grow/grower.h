// The half of a backend that turns gradients into trees.
#pragma once

#include <span>
#include <vector>

#include "shaders/common/categorical.h"

namespace trainer {

// Branches are in the order of growth. Branch i's left side keeps the leaf number it split, and its
// right side is leaf i + 1, as in LightGBM.
struct Branch {
  u32 feature = 0;
  u32 choice = 0;              // as in Split
  i32 left = 0;                // a branch, or ~leaf
  i32 right = 0;               // likewise
  std::vector<u32> left_bins;  // categorical: a bit set of (bin_count + 31) / 32 words

  bool operator==(const Branch&) const = default;
};

// A tree over bins. With no branch it is the one leaf 0.
using BinnedTree = std::vector<Branch>;

// What the search knew of a branch, in narrow units. Its nodes' states follow by child_state.
struct BranchFacts {
  Cell left;
  Real gain;
};

// Sums of wide values over the rows in the bag.
struct LeafSums {
  i64 gradient = 0;
  i64 hessian = 0;

  bool operator==(const LeafSums&) const = default;
};

struct GrownTree {
  TreeRules rules;
  Cell total;  // the root's; empty if the bag is
  BinnedTree branches;
  std::vector<BranchFacts> facts;  // by branch
  std::vector<LeafSums> leaves;
};

struct GrowthPlan {
  GrowthRules rules;
  std::vector<FeatureRules> features;
  u32 tree_count = 1;  // per round
};

// Reads the backend's gradients and their largest magnitudes; writes its leaf numbers.
class Grower {
 public:
  virtual ~Grower() = default;

  // A hint that grow(round) comes next and that its gradients are asked for: a device may begin, so that it has work
  // while the host reads metrics and reports. The run may also end here, or go on with place_rows.
  virtual void begin(u32 /*round*/) {}

  // Grows a round's trees, and notes the leaf of every row of every set in each of them.
  virtual std::vector<GrownTree> grow(u32 round) = 0;

  // Notes every row's leaves in one earlier round's trees instead, for DART and for resuming.
  virtual void place_rows(std::span<const BinnedTree> trees) = 0;
};

}  // namespace trainer
