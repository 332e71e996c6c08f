// Weighted percentiles of the training rows' keys, as shaders/common/selection.h describes.
// Twin: engine/backend/cpu/score/percentiles.h
#pragma once

#include <vector>

#include "engine/backend/vulkan/score/scored_block.h"
#include "engine/backend/vulkan/score/steps.h"
#include "shaders/common/selection.h"

namespace trainer::vulkan {

// Keeps references to the plan and the blocks.
class Percentiles {
 public:
  enum class Of { kImportances, kResidualsByLeaf };

  Percentiles(const ScoringPlan& plan, const ScoredSet& blocks, Of keys);

  // Makes the keys from the gradients, and leaves each group's percentile in its Selection's prefix.
  // Residuals are those of one tree.
  void add_steps(Steps& steps, u32 output = 0) const;

  [[nodiscard]] const compute::Tensor<u32>& keys(std::size_t block) const { return keys_[block]; }
  [[nodiscard]] const compute::Tensor<Selection>& selections() const { return selections_; }

 private:
  void add_keys(Steps& steps, std::size_t block, u32 output) const;
  void add_team_sum(Steps& steps) const;
  void add_digit(Steps& steps, u32 shift, u32 output) const;

  const ScoringPlan& plan_;
  const ScoredSet& blocks_;
  bool by_leaf_;
  const char* name_;
  u32 group_count_;
  u32 digit_bits_;
  std::vector<compute::Tensor<u32>> keys_;     // [block][row]
  std::vector<compute::Tensor<u32>> weights_;  // likewise; may be empty
  compute::Tensor<Selection> selections_;
  compute::Tensor<u64> counts_;
};

}  // namespace trainer::vulkan
