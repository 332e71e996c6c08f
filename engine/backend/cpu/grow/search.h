// Finds a node's best split in its sums. Floats bound the scores, and only candidates that could still win are
// scored exactly, so the result depends on neither the order of features nor the instruction set.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/kernels.h"
#include "engine/backend/cpu/grow/node.h"
#include "engine/backend/cpu/grow/search_rules.h"

namespace trainer::cpu {

// A split that scores less has too little gain.
double least_useful_score(const TreeRules& tree, NodeState node);

// One thread's searches.
class Searcher {
 public:
  explicit Searcher(const Kernels& kernels) : kernels_(&kernels) {}

  // Later calls improve `found` with this node's splits.
  void aim(const SearchRules& rules, Node& node, Finding& found);

  // `upcoming` is as in Kernels::screen.
  void search_tile(const Panel& tile, const TileSums& sums, const u32* upcoming);
  void search_cells(const Panel& panel, const Cell* cells);

 private:
  struct Candidate {
    Cell left;
    double bound;
    u32 choice;
  };

  [[nodiscard]] bool may_use(u32 feature) const;
  [[nodiscard]] ScreenRules screen_rules() const;
  void screen_plain_lanes(const Panel& tile, const TileSums& sums, const u32* upcoming);
  void search_plain_lane(const Panel::Member& member, const TileSums& sums);
  // Takes the feature's cells from the front of bins_.
  void search_with_default(u32 feature);
  // Takes all of the feature's bins from bins_.
  void search_feature(u32 feature);
  void list_thresholds(u32 feature);
  void list_single_bins(u32 feature);
  void list_subsets(u32 feature);
  void list(Cell left, u32 choice, i64 l2);
  void score_listed(u32 feature);
  void score(u32 feature, const Candidate& candidate);
  [[nodiscard]] std::vector<u32> left_bins(u32 feature, u32 choice) const;

  const Kernels* kernels_;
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
