// The metrics of one set as integer sums: what a Scorer needs to make the terms, and the values that the sums give.
#pragma once

#include <array>
#include <vector>

#include "engine/objective/scoring_setup.h"
#include "shaders/common/total.h"

namespace trainer {

struct Total {
  std::array<i64, kLimbCount> limbs{};

  // Adds what limb_of would, but leaves a carry for MetricSetup::value to make.
  void add(Real term, i32 shift) {
    const i32 lowest = min(real_exponent(term) + shift, kHighestTermBit);
    const auto bit = static_cast<u32>(max(lowest, 0));
    const u64 placed = (u64{real_mantissa(term)} >> std::clamp(-lowest, 0, 32)) << bit % kLimbBits;
    const i64 sign = term < 0 ? -1 : 1;
    limbs[bit / kLimbBits] += sign * static_cast<i64>(placed & kLimbMask);
    limbs[bit / kLimbBits + 1] += sign * static_cast<i64>(placed >> kLimbBits);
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

  [[nodiscard]] bool is_ordered() const { return code >= kMetricAuc && code <= kMetricMap; }
  [[nodiscard]] bool is_by_query() const { return code == kMetricNdcg || code == kMetricMap; }
  [[nodiscard]] double value(const Total& total) const;
};

// For cox's loss. A *place* counts rows from the latest time.
struct RiskOrder {
  std::vector<u32> event_weights;  // stored values [row]; 0 where censored
  std::vector<u32> rows;           // [place]
  std::vector<Real> tied_events;   // [place]: at the last of each time, the weight of its events; else 0
};

struct SetMetrics {
  std::vector<u32> weights;              // optional; stored values [row], for the losses
  std::vector<std::vector<Mark>> marks;  // [kind][row]
  std::vector<MetricSetup> metrics;      // as in the plan, less those on the host
  RiskOrder risks;
};

// For a plan of one label.
SetMetrics plan_metrics(const ScoringPlan& plan, u32 set);

// The plan itself, or each of its several labels' own. Each judges its output's scores, on held-out sets only.
std::span<const ScoringPlan> plans_by_label(const ScoringPlan& plan);
// From [label][metric] to [metric].
std::vector<double> mean_by_metric(const std::vector<std::vector<double>>& values);

}  // namespace trainer
