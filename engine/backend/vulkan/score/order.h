// Orders a block's rows from the highest score, ties in row order: all together, or each query's among themselves.
#pragma once

#include <array>

#include "engine/backend/vulkan/score/scored_block.h"
#include "engine/backend/vulkan/score/steps.h"

namespace trainer::vulkan {

// Keeps a reference to the block.
class BlockOrder {
 public:
  BlockOrder(const ScoredBlock& block, bool by_query);

  void add_steps(Steps& steps, const char* name, const compute::Tensor<i64>& scores) const;

  // By place.
  [[nodiscard]] const compute::Tensor<u64>& keys() const { return keys_[0]; }
  [[nodiscard]] const compute::Tensor<u32>& rows() const { return rows_[0]; }

 private:
  void add_keys(Steps& steps, const char* name, const char* shader, const compute::Tensor<i64>& scores, u32 side,
                bool has_rows) const;
  void add_pass(Steps& steps, const char* name, u32 pass, u32 side, u32 shift) const;

  const ScoredBlock& block_;
  bool counts_;       // short queries are ordered by counting, and the rest by a radix sort
  u32 query_passes_;  // the sort's, after those over the scores
  u32 segment_count_;
  u32 band_segments_;
  u32 band_count_;
  std::array<compute::Tensor<u64>, 2> keys_;  // the sort's passes go back and forth between the two sides
  std::array<compute::Tensor<u32>, 2> rows_;
  compute::Tensor<u32> segment_counts_;
  compute::Tensor<u32> band_counts_;  // [pass][band][digit]
};

}  // namespace trainer::vulkan
