// The scorer's part in linear leaves. Only tables by leaf cross the bus, and their sums cost a round one more wait.
// Twin: engine/backend/cpu/score/linear.h
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/backend/vulkan/score/scored_block.h"
#include "engine/backend/vulkan/score/steps.h"
#include "engine/objective/linear_setup.h"

namespace trainer::vulkan {

// Keeps references to its arguments.
class LinearLeaves {
 public:
  LinearLeaves(const ScoringPlan& plan, const std::vector<ScoredSet>& sets);

  // As in a Scorer.
  LinearSums sum_terms(Lane& lane, std::span<const u32> terms);

  // For the next run of add_values's steps. None may be in flight.
  void stage_values(std::span<const i64> values) const;
  void add_values(Steps& steps) const;

 private:
  struct BlockCodes {
    std::vector<compute::Tensor<i32>> columns;  // [feature][row]; each fits an allocation, as the block's bins do
    compute::Tensor<u64> addresses;             // [feature]
  };

  [[nodiscard]] LinearParams params(Steps& steps, std::size_t set, std::size_t block, u32 output) const;
  void add_boxes(Steps& steps) const;
  void add_products(Steps& steps, const compute::Tensor<i64>& products) const;
  [[nodiscard]] std::size_t leaf_count() const { return std::size_t{plan_.output_count} * plan_.setup->max_leaves; }

  const ScoringPlan& plan_;
  const LinearSetup& setup_;
  const std::vector<ScoredSet>& sets_;
  compute::Device device_;
  std::vector<std::vector<BlockCodes>> codes_;  // [set][block]
  compute::Tensor<u32> terms_;
  compute::Tensor<u32> boxes_;
  compute::Tensor<i64> values_;
  compute::Tensor<u32> host_terms_;
  compute::Tensor<u32> host_boxes_;
  compute::Tensor<i64> host_products_;
  compute::Tensor<i64> host_values_;
  std::optional<Sequence> summing_;
};

}  // namespace trainer::vulkan
