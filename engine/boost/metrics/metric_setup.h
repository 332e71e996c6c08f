// The metrics of one set as integer sums: what a Scorer needs to make the terms, and the values that the sums give.
#pragma once

#include <array>
#include <vector>

#include "engine/boost/scoring_setup.h"
#include "shaders/common/total.h"

namespace trainer {

struct Total {
  std::array<i64, kLimbCount> limbs{};

  void add(Real term, i32 shift) {
    for (u32 limb = 0; limb < kLimbCount; ++limb) limbs[limb] += limb_of(term, shift, limb);
  }
  friend Total operator+(Total a, const Total& b) {
    for (u32 limb = 0; limb < kLimbCount; ++limb) a.limbs[limb] += b.limbs[limb];
    return a;
  }
};

struct MetricSetup {
  u32 code = 0;
  LossRules rules{};

  u32 marks = 0;               // metrics of order: an index into SetMetrics::marks
  u32 at = 0;                  // the rest is for those within queries
  std::vector<i64> discounts;  // [at + 1], Q40: the sum over the places above each
  std::vector<Real> factors;   // [query]: what its terms are multiplied by

  // The metric is offset + sum / divisor, or for rmse the root of that.
  double offset = 0;
  double divisor = 0;

  [[nodiscard]] bool is_ordered() const { return code >= kMetricAuc; }
  [[nodiscard]] bool is_by_query() const { return code >= kMetricNdcg; }
  [[nodiscard]] double value(const Total& total) const;
};

struct SetMetrics {
  std::vector<u32> weights;              // optional; stored values [row], for the losses
  std::vector<std::vector<Mark>> marks;  // [kind][row]
  std::vector<MetricSetup> metrics;      // as in the plan
};

SetMetrics plan_metrics(const ScoringPlan& plan, u32 set);

}  // namespace trainer
