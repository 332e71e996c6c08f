// The exact product of two integer matrices, the first transposed, taken apart for each group of their rows:
//
//   sums[group][i][j] += left[row][i] * right[row][j]      for each row of the group
//
// The caller keeps the sums within 64 bits. They then depend neither on the device nor on the order of the rows.
#pragma once

#include <string_view>

#include "engine/compute/graph.h"
#include "shaders/common/portable.h"

namespace trainer::compute {

struct MatrixProduct {
  Tensor<i32> left;   // [row][left_width]
  Tensor<i32> right;  // [row][right_width]
  u32 left_width = 1;
  u32 right_width = 1;
  Tensor<u16> groups{};     // [row]; if empty, all are in group 0. Rows of a group that `sums` lacks are left out
  Tensor<i64> sums;         // [group][left_width][right_width]
  bool lower_only = false;  // leaves the sums with j > i alone
};

// Adds one step to the graph.
void add_product(const Device& device, Graph& graph, std::string_view name, const MatrixProduct& product);

}  // namespace trainer::compute
