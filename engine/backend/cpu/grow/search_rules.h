// What all sums and searches in one tree share.
#pragma once

#include <vector>

#include "engine/backend/cpu/grow/panels.h"
#include "engine/grow/grower.h"

namespace trainer::cpu {

struct SearchRules {
  SearchRules(const Layout& set_layout, const Panels& set_panels, const GrowthPlan& growth_plan);

  // Takes a new tree's rules and draws its features.
  void start_tree(const TreeRules& rules);

  // Whether a node with these sums could have two children.
  [[nodiscard]] bool can_split(Cell total, u32 depth) const;
  // Whether the sums of a node with this many rows may pass 32 bits.
  [[nodiscard]] bool has_high(u32 row_count) const { return row_count >= kHighRows || tree.fine != 0; }

  const Layout* layout;
  const Panels* panels;
  const GrowthPlan* plan;
  bool uses_every_feature;  // in every node
  TreeRules tree{};
  std::vector<u32> places;      // feature_place, by feature
  std::vector<u32> lane_masks;  // by panel: the lanes with a feature of this tree
};

}  // namespace trainer::cpu
