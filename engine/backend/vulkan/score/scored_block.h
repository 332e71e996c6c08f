// What the scorer keeps on the device for one block of rows.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/vulkan/rows.h"
#include "engine/objective/scoring_setup.h"

namespace trainer::vulkan {

struct BlockQueries {
  u32 first = 0;  // its first query's place in the set
  u32 count = 0;
  u32 longest = 0;
  u64 pair_count = 0;           // the sum of their squared lengths
  compute::Tensor<u32> starts;  // [count + 1]
  compute::Tensor<u32> of_row;  // [row]
};

struct ScoredBlock {
  ScoredBlock(const compute::Device& on, const ScoringPlan& plan, const SetSetup& set, const DeviceRows& block);

  // Uploads this block's part of an array [plane][row of the set], which may be empty.
  template <typename T>
  [[nodiscard]] compute::Tensor<T> upload_rows(const std::vector<T>& values, const char* purpose) const {
    const std::size_t planes = values.size() / set_row_count;
    compute::Tensor<T> tensor(device, planes * row_count, purpose, compute::Placement::kRows);
    for (std::size_t plane = 0; plane < planes; ++plane) {
      tensor.slice(plane * row_count, row_count)
          .write(std::span(values).subspan(plane * set_row_count + rows.first, row_count));
    }
    return tensor;
  }

  // The scores that gradients and residuals are taken at.
  [[nodiscard]] const compute::Tensor<i64>& fitted_scores() const { return starts.empty() ? scores : starts; }

  compute::Device device;
  DeviceRows rows;
  u32 row_count;
  std::size_t set_row_count;
  compute::Tensor<i64> scores;  // [tree][row]
  compute::Tensor<i64> starts;  // likewise; random forest mode only
  compute::Buffer labels;
  u32 byte_labels;
  BlockQueries queries;  // if the set has groups
};

using ScoredSet = std::vector<ScoredBlock>;

}  // namespace trainer::vulkan
