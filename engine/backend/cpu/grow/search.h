// Finds a node's best split in its sums. Floats bound the scores, and only candidates that could still win are
// scored exactly, so the result depends on neither the order of features nor the instruction set.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/node.h"
#include "engine/backend/cpu/grow/node_draws.h"

namespace trainer::cpu {

// A split that scores less has too little gain.
double least_useful_score(const TreeRules& tree, NodeState node);

// One thread's searches.
class Searcher {
 public:
  explicit Searcher(const TileKernels& kernels) : kernels_(&kernels), draws_(kernels) {}

  // Later calls improve `found` with this node's splits.
  void aim(const SearchRules& rules, Node& node, Finding& found);

  // `upcoming` is as in TileKernels::screen.
  void search_tile(const Panel& tile, const TileSums& sums, const u32* upcoming);
  void search_cells(const Panel& panel, const Cell* cells);
  // Under extra_trees a plain lane has one threshold, so all the rows of a small node can stand in for its sums.
  void search_plain_rows(const Panel& tile, Chunk chunk);

  [[nodiscard]] const NodeDraws& draws() const { return draws_; }

 private:
  struct Candidate {
    Cell left;
    double bound;
    u32 choice;
  };

  [[nodiscard]] ScreenRules screen_rules() const;
  void screen_plain_lanes(const Panel& tile, const TileSums& sums, const u32* upcoming);
  void search_plain_lane(const Panel::Member& member, const TileSums& sums);
  void search_drawn_thresholds(const Panel& tile, const TileSums& sums);
  [[nodiscard]] Cell sum_up_to(const Panel& tile, const TileSums& sums, u32 lane, u32 threshold) const;
  [[nodiscard]] u32 drawn_value_bin(u32 feature) const;
  void try_threshold(u32 feature, u32 threshold, Cell left, Cell missing);
  void search_with_default(u32 feature, std::span<const Cell> cells);
  // Takes all of the feature's bins from bins_.
  void search_feature(u32 feature);
  void list_thresholds(u32 feature);
  void list_single_bins(u32 feature);
  void list_subsets(u32 feature);
  // Negative if a side is too small.
  [[nodiscard]] double bound_of(Cell left, i64 l2) const;
  void list_threshold(const FeatureLayout& place, u32 threshold, Cell left, Cell missing);
  void list(Cell left, u32 choice, i64 l2);
  void score_listed(u32 feature);
  void score(u32 feature, const Candidate& candidate);
  [[nodiscard]] std::vector<u32> left_bins(u32 feature, u32 choice) const;

  const TileKernels* kernels_;
  NodeDraws draws_;
  const SearchRules* rules_ = nullptr;
  Node* node_ = nullptr;
  Finding* found_ = nullptr;
  Sums total_{};
  double least_score_ = 0;
  std::vector<Cell> bins_ = std::vector<Cell>(kMaxBins);
  std::vector<u64> category_keys_;
  std::vector<Candidate> listed_;
};

}  // namespace trainer::cpu
