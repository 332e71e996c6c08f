// One set's metrics, as integer sums.
// Twin: engine/cpu/score/metrics.h
#pragma once

#include <vector>

#include "engine/boost/metrics/metric_setup.h"
#include "engine/vulkan/score/scored_block.h"
#include "engine/vulkan/score/steps.h"

namespace trainer::vulkan {

class SetJudge {
 public:
  SetJudge(const compute::Device& device, const ScoringPlan& plan, u32 set, const ScoredSet& blocks);

  compute::Ticket submit() { return sequence_.submit(); }
  // By metric, once the submission is done.
  [[nodiscard]] std::vector<double> values() const;

 private:
  std::vector<MetricSetup> metrics_;
  compute::Tensor<Total> totals_;  // on the host
  Sequence sequence_;
};

}  // namespace trainer::vulkan
