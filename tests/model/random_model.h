// Seeded models and rows that use everything a tree can hold.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

struct ModelShape {
  u32 seed = 1;
  u32 feature_count = 6;  // every third is categorical
  u32 class_count = 1;
  u32 round_count = 5;
  u32 leaf_count = 20;
  bool chains = false;        // each split takes the newest leaf, so depth grows with the leaves
  bool exact_values = false;  // leaf values are multiples of a power of two, as training makes them
};

Model random_model(const ModelShape& shape);

// [row][feature], with thresholds themselves, zeros of both signs, infinities and missing values among them.
std::vector<double> random_rows(const Model& model, std::size_t row_count);

}  // namespace trainer
