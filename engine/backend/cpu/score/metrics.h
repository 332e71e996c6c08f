// One set's metrics, as integer sums.
// Twins: shaders/score/{losses,ties,cox_loss}.comp
#pragma once

#include <span>
#include <vector>

#include "engine/objective/metrics/metric_setup.h"
#include "engine/objective/metrics/radix_sort.h"

namespace trainer::cpu {

// Keeps a reference to the plan, which has one label.
class SetJudge {
 public:
  SetJudge(const ScoringPlan& plan, u32 set);

  // By metric. `scores` is [output][row].
  std::vector<double> evaluate(std::span<const i64> scores);

 private:
  void find_losses(const MetricSetup& metric, std::span<const i64> scores, std::size_t first,
                   std::span<Real> losses) const;
  void find_class_losses(const MetricSetup& metric, std::span<const i64> scores, std::size_t first,
                         std::span<Real> losses) const;
  [[nodiscard]] Total sum_losses(const MetricSetup& metric, std::span<const i64> scores) const;
  [[nodiscard]] Total sum_cox(std::span<const i64> scores) const;
  [[nodiscard]] Total sum_curve(const MetricSetup& metric) const;
  // By metric; zero for those not taken within queries.
  [[nodiscard]] std::vector<Total> sum_queries(std::span<const i64> scores) const;

  const SetSetup& set_;
  SetMetrics setup_;
  std::vector<KeyedRow> order_;
  std::vector<KeyedRow> spare_;
};

}  // namespace trainer::cpu
