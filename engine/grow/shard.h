// A backend's part in trees that grow over the rows of several backends. engine/backend/cluster adds up the shards'
// sums, searches them and orders the splits, so a shard only moves and sums its own rows. It has at least one.
#pragma once

#include <span>
#include <vector>

#include "engine/grow/grower.h"

namespace trainer {

// A tree's nodes are numbered from 0, its root, and stay below this many times max_leaves.
inline constexpr u32 kShardNodesPerLeaf = 5;

struct ShardNode {
  u32 tree = 0;
  u32 number = 0;
  u32 depth = 0;
  u32 row_count = 0;  // over all shards; this one may have none of them
};

struct ShardSplit {
  ShardNode node;
  u32 left_child = 0;  // the right child is the next number
  u32 feature = 0;     // these three as in Branch
  u32 choice = 0;
  std::span<const u32> left_bins;
};

// How the results of two shards combine.
inline GradientPair larger_of(GradientPair a, GradientPair b) {
  return {max(a.gradient, b.gradient), max(a.hessian, b.hessian)};
}
inline LeafSums leaf_sums_plus(LeafSums a, LeafSums b) { return {a.gradient + b.gradient, a.hessian + b.hessian}; }

using CellParts = std::vector<std::span<const Cell>>;

// Takes a Grower's place in a run. GrowthRules::row_count counts the rows of all shards.
class Shard {
 public:
  virtual ~Shard() = default;

  // A hint that largest() comes next, as Grower::begin.
  virtual void begin() {}

  // The largest magnitudes [tree] among this backend's gradients.
  virtual std::vector<GradientPair> largest() = 0;

  // Quantizes under tree_rules(rules, largest[tree], round, tree), with the largest of all shards, and puts the rows
  // of the bag in each root. Returns its census [tree].
  virtual std::vector<Census> plant(u32 round, std::span<const GradientPair> largest) = 0;
  // Follows plant if the census of all shards makes a tree fine, and quantizes such trees again under their refined
  // rules. Returns their sums [tree]; the other trees' are empty.
  virtual std::vector<Cell> refine(std::span<const Census> censuses) = 0;

  // Hands the rows of each split's node to its children, and then sums `nodes`. A node is split at most once, and never
  // summed afterwards. The histograms [node][Layout::cell_count] are the sum of the parts returned, which last until
  // the next call. The cells of features that a tree leaves out may hold anything.
  virtual CellParts wave(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) = 0;

  // As Grower::place_rows. Given the trees just grown, which need not match the splits made, sum_leaves does the same
  // and returns the wide sums [tree][leaf] of this shard's rows in the bag.
  virtual void place_rows(std::span<const BinnedTree> trees) = 0;
  virtual std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees) = 0;
};

}  // namespace trainer
