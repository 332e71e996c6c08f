// What the scorer keeps on the device for one block of rows.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/vulkan/rows.h"
#include "engine/compute/mirrored.h"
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
  // `own` is the device's part of set.data, and holds the block.
  ScoredBlock(const compute::Device& on, const ScoringPlan& plan, const SetSetup& set, const Dataset& own,
              const DeviceRows& block);

  // This block's shard of an array [plane][row of the set], which may be empty.
  template <typename T>
  [[nodiscard]] compute::Mirrored<T> upload_rows(const std::vector<T>& values, const char* purpose) const {
    compute::Mirrored<T> shard(device, share, values.size() / share.whole_count, purpose);
    shard.sync_to_device(values);
    return shard;
  }

  // With several labels: the same rows with only this one's scores. `set` is in its own plan.
  [[nodiscard]] ScoredBlock of_label(std::size_t label, const SetSetup& set) const;

  // The scores that gradients and residuals are taken at.
  [[nodiscard]] const compute::Tensor<i64>& fitted_scores() const { return starts.empty() ? scores : starts; }

  compute::Device device;
  DeviceRows rows;
  u32 row_count;
  compute::RowShare share;
  compute::Mirrored<i64> scores;  // [output][row]
  compute::Tensor<i64> starts;    // likewise; random forest mode only
  compute::Buffer labels;
  u32 byte_labels;
  BlockQueries queries;  // if the set has groups
};

using ScoredSet = std::vector<ScoredBlock>;

}  // namespace trainer::vulkan
