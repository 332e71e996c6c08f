// The scorer's part in a tree that all outputs share: its one gradient, and each output's sums over its leaves.
#pragma once

#include <optional>
#include <vector>

#include "engine/backend/vulkan/score/gradients.h"
#include "engine/backend/vulkan/score/steps.h"

namespace trainer::vulkan {

// Keeps references to its arguments.
class SharedTrees {
 public:
  SharedTrees(const ScoringPlan& plan, const ScoredSet& blocks);

  // After the outputs' gradients and their `largest`. `factors` are as in ProjectionArrays.
  void add_projection(Steps& steps, std::span<const BlockGradients> gradients,
                      const compute::Tensor<GradientPair>& largest, const compute::Buffer& factors) const;
  OutputSums sum_outputs(Lane& lane);

 private:
  const ScoringPlan& plan_;
  std::vector<compute::Tensor<GradientPair>> displaced_;  // [block][row]
  compute::Tensor<GradientPair> largest_;                 // [output]
  compute::Tensor<GradientPair> host_largest_;
  compute::Tensor<i64> host_sums_;
  std::optional<Sequence> summing_;
};

}  // namespace trainer::vulkan
