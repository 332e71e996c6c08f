// The passes over rows that a round's trees need, on all threads: quantizing, partitioning and noting leaves.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/partition.h"
#include "engine/backend/cpu/grow/per_thread.h"
#include "engine/backend/cpu/grow/tuning.h"
#include "engine/backend/cpu/rows.h"
#include "engine/backend/cpu/stage_clock.h"

namespace trainer::cpu {

struct NodeSplit {
  u32 node;
  u32 left_child;
  u32 row_count;  // an estimate will do
  SplitTest test;
};

// What a wave does to one tree's rows.
struct TreeWave {
  std::vector<NodeSplit> splits;  // in order
  std::vector<u32> summed;        // the nodes whose rows are then read
};

class RoundRows {
 public:
  RoundRows(Rows& rows, std::span<const Columns> columns, StageClock& clock, u32 tree_count, const CpuTuning& tuning);

  // Its trees are from now on those of the round from this one.
  void start_at(u32 first_tree) { first_tree_ = first_tree; }

  // Quantizes under rules [tree] and puts the rows of the bag in each root. Returns the census [tree].
  std::vector<Census> plant(std::span<const TreeRules> rules);
  // As Shard::refine.
  std::vector<Cell> refine(std::span<const TreeRules> rules);
  void split(std::span<const TreeWave> by_tree);
  // The same in steps, of which all but the first may run on several threads at once, for different nodes.
  void make_room(std::span<const TreeWave> by_tree);
  void split_here(u32 tree, const NodeSplit& split);
  void list_here(u32 tree, u32 node);
  [[nodiscard]] double cost_of(const NodeSplit& split) const;

  // As Grower::place_rows.
  void place(std::span<const BinnedTree> trees);
  // Does the same for the trees just planted, and returns their wide sums [tree][leaf]. `starts` [tree] spares the
  // rows the splits that were already made; without any, all rows start from the root.
  std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees,
                                                std::span<const std::vector<Start>> starts);

  [[nodiscard]] std::span<const RowBlock> blocks(std::size_t tree) const {
    return std::span(blocks_).subspan(tree * blocks_per_tree(), blocks_per_tree());
  }
  [[nodiscard]] u32 row_count(std::size_t tree, u32 node) const;

 private:
  // Rows of a set that one task sends through one tree.
  struct Stretch {
    u32 set;
    u32 tree;
    u32 first_row;
    u32 row_count;
    u32 home;
  };

  void cut_rows(u32 set);
  // Calls run(index) for the first `count` stretches.
  template <typename Run>
  void run_stretches(std::size_t count, double cost, const Run& run);
  [[nodiscard]] Sorter make_sorter() const;
  [[nodiscard]] std::size_t blocks_per_tree() const { return blocks_.size() / rules_.size(); }
  [[nodiscard]] double training_rows() const { return static_cast<double>(set_.row_count * rules_.size()); }
  [[nodiscard]] std::span<const GradientPair> gradients(std::size_t tree) const;
  [[nodiscard]] u16* leaves(const Stretch& stretch) const;
  // [set][tree]
  [[nodiscard]] std::vector<Route> make_routes(std::span<const BinnedTree> trees) const;
  void place_from_root(const Stretch& stretch, std::span<const Route> routes);

  Rows& rows_;
  const Dataset& set_;
  std::span<const Columns> columns_;  // by set
  StageClock& clock_;
  CpuTuning tuning_;
  u32 first_tree_ = 0;
  std::vector<TreeRules> rules_;    // by tree
  std::vector<Stretch> stretches_;  // by set, tree and row
  double all_rows_ = 0;             // of all stretches
  Buffer<u32> block_storage_;
  std::vector<RowBlock> blocks_;  // one for each stretch of the training set
  PerThread<Sorter> sorters_;
};

}  // namespace trainer::cpu
