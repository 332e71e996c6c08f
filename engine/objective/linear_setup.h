// What a Scorer needs for linear leaves, and gives back. shaders/common/linear.h has the arithmetic and the layouts.
#pragma once

#include <span>
#include <vector>

#include "engine/base/team.h"
#include "engine/columns/schema.h"
#include "engine/dataset/dataset.h"
#include "shaders/common/linear.h"

namespace trainer {

// A value is kept within [low, high], and its code then stands for (value - centre) * 2^-exponent.
struct FeatureCoding {
  double low = 0;
  double high = 0;
  double centre = 0;
  i32 exponent = 0;
};

struct LinearSetup {
  u32 width = 0;
  std::vector<FeatureCoding> codings;                // [feature]
  std::vector<std::vector<std::vector<i32>>> codes;  // [set][feature][row]; none for a categorical feature

  [[nodiscard]] u32 sums_per_leaf() const { return (width + 2) * (width + 1); }
};

// `sets` have their values, and a path has at most `longest_path` splits.
LinearSetup plan_linear_setup(const Schema& schema, std::span<const Dataset> sets, u32 longest_path, Team& team);

// Over the whole team. Both are by [output][ScoringSetup::max_leaves].
struct LinearSums {
  std::vector<u32> boxes;     // box_words each
  std::vector<i64> products;  // [width + 2][width + 1] each, and 0 above the diagonal
};

// Makes `boxes` cover the rows of `more` too, which holds as many, any number of times over.
void join_boxes(u32 width, std::span<u32> boxes, std::span<const u32> more);
// Makes them the team's.
void join_boxes(u32 width, std::span<u32> boxes, Team& team);

}  // namespace trainer
