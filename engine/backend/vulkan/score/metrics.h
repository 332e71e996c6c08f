// One set's metrics, as integer sums.
// Twin: engine/backend/cpu/score/metrics.h
#pragma once

#include <vector>

#include "engine/backend/vulkan/score/scored_block.h"
#include "engine/backend/vulkan/score/steps.h"
#include "engine/objective/metrics/metric_setup.h"

namespace trainer::vulkan {

class SetJudge {
 public:
  SetJudge(const compute::Device& device, const ScoringPlan& plan, u32 set, const ScoredSet& blocks);

  void submit(Lane& lane) { sequence_.submit_aside(lane); }
  // By metric, once the submission is done.
  [[nodiscard]] std::vector<double> values() const;

 private:
  std::vector<std::vector<MetricSetup>> metrics_;  // by label
  compute::Tensor<Total> totals_;                  // [label][metric], on the host
  Sequence sequence_;
};

}  // namespace trainer::vulkan
