// The scorer's part in a tree that all outputs share: each output's sums over its leaves.
#pragma once

#include <optional>
#include <span>

#include "engine/backend/vulkan/score/gradients.h"
#include "engine/backend/vulkan/score/steps.h"

namespace trainer::vulkan {

// Keeps references to its arguments.
class SharedTrees {
 public:
  SharedTrees(const ScoringPlan& plan, const RoundTensors& round, const ScoredSet& blocks,
              std::span<const BlockGradients> gradients);

  OutputSums sum_outputs(Lane& lane);

 private:
  const ScoringPlan& plan_;
  compute::Tensor<GradientPair> host_largest_;
  compute::Tensor<i64> host_sums_;
  std::optional<Sequence> summing_;
};

}  // namespace trainer::vulkan
