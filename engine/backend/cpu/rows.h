// The per-row state that the CPU scorer and grower share.
#pragma once

#include <vector>

#include "engine/dataset/dataset.h"
#include "shaders/common/gradient.h"

namespace trainer::cpu {

struct SetRows {
  Dataset data;
  std::vector<u16> leaves;  // [tree][row]
};

struct Rows {
  std::vector<SetRows> sets;            // the first trains
  std::vector<GradientPair> gradients;  // [tree][row]
  std::vector<GradientPair> largest;    // [tree]

  // Sizes the arrays for a run; the scorer calls it.
  void prepare(u32 tree_count) {
    for (SetRows& set : sets) set.leaves.assign(set.data.row_count * tree_count, 0);
    gradients.resize(sets.front().data.row_count * tree_count);
    largest.assign(tree_count, {});
  }
};

}  // namespace trainer::cpu
