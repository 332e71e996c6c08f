#include "engine/objective/survival.h"

#include <algorithm>
#include <cmath>

#include "engine/objective/over_team.h"
#include "shaders/common/objectives/aft.h"
#include "shaders/common/objectives/cox.h"

namespace trainer {
namespace {

// With more, neighbouring times are tied, which keeps a round's work on the host small.
constexpr std::size_t kMostPeriods = 16384;

void keep_distinct(std::vector<double>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::vector<double> period_starts(const Dataset& train, Team& team) {
  std::vector<double> times;
  std::ranges::copy_if(train.labels, std::back_inserter(times), [](double label) { return !std::signbit(label); });
  keep_distinct(times);
  if (team.size() > 1) {
    times = team.concatenate(times);
    keep_distinct(times);
  }
  const std::size_t count = min(times.size(), kMostPeriods);
  return map_rows(count, [&](std::size_t period) { return times[period * times.size() / count]; });
}

// Newton's method on a sample of the rows, from `start`.
double best_aft_constant(const ScoringPlan& plan, const ObjectiveConstants& constants, const Dataset& train,
                         const Weights& weights, double start) {
  constexpr u64 kSampleRows = 1U << 15;
  constexpr int kMostNewtonTurns = 50;
  struct Row {
    i64 label;
    double offset;
    double weight;
  };
  std::vector<Row> rows;
  for (std::size_t row = 0; row < train.row_count; ++row) {
    if (draw(0, train.row_number(row)) >= (kSampleRows << 32) / plan.row_count) continue;
    rows.push_back(
        {aft_label(train.labels[row]), train.init_scores.empty() ? 0 : train.init_scores[row], weights[row]});
  }
  rows = plan.team->concatenate(rows);
  ObjectiveRules rules{};
  rules.first = real_of(constants.first);
  rules.second = real_of(constants.second);
  for (int turn = 0; turn < kMostNewtonTurns; ++turn) {
    const std::vector<RealPair> pairs = map_rows(rows.size(), [&](std::size_t at) {
      return aft_gradient(rules, rounded((start + rows[at].offset) * 0x1p32, kScoreLimit), rows[at].label);
    });
    const auto total = [&](Real RealPair::*part) {
      return sum_over_team(Team::alone(), rows.size(),
                           [&](std::size_t at) { return rows[at].weight * double_of(pairs[at].*part); });
    };
    const double step = total(&RealPair::gradient) / std::max(total(&RealPair::hessian), 0x1p-500);
    start -= step;
    if (std::abs(step) < 1e-4) break;
  }
  return start;
}

}  // namespace

i64 aft_label(double time) {
  return 2 * rounded(portable_log(std::abs(time)) * 0x1p32, kScoreLimit) + (time > 0 ? 1 : 0);
}

void plan_periods(const Weights& weights, Team& team, ScoringSetup& setup) {
  SetSetup& set = setup.sets.front();
  const std::span<const double> times = set.data.labels;
  const std::vector<double> starts = period_starts(set.data, team);
  set.labels = map_rows(times.size(), [&](std::size_t row) -> i64 {
    return 2 * (std::ranges::upper_bound(starts, std::abs(times[row])) - starts.begin()) +
           (std::signbit(times[row]) ? 0 : 1);
  });
  // Whole numbers, so that the sums do not depend on the team.
  const double unit = power_of_two(61 - top_bit(team.total(times.size())));
  std::vector<u64> events(starts.size() + 1);
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (!std::signbit(times[row])) events[period_of(set.labels[row])] += static_cast<u64>(weights[row] * unit);
  }
  team.sum(events);
  setup.period_events =
      map_rows(events.size(), [&](std::size_t period) { return static_cast<double>(events[period]) / unit; });
}

void find_hazards(const ScoringSetup& setup, Team& team, std::span<u64> risks, std::span<Real> hazards) {
  team.sum(risks);
  const std::size_t count = setup.period_events.size();
  std::vector<double> at_risk(count + 1);
  for (std::size_t period = count; period-- > 0;) {
    double own = 0;
    for (u32 limb = kLimbCount; limb-- > 0;)
      own = own * (1 << kLimbBits) + static_cast<double>(risks[period * kLimbCount + limb]);
    at_risk[period] = at_risk[period + 1] + own;
  }
  double hazard = 0;
  for (std::size_t period = 0; period < count; ++period) {
    hazard += setup.period_events[period] / std::max(at_risk[period], 1.0);
    hazards[period] = real_scale(real_of(hazard), kRiskShift);
  }
}

double survival_start(const ScoringPlan& plan, const ObjectiveConstants& constants, const Dataset& train,
                      const Weights& weights) {
  const bool cox = recipe_of(*plan.objective).shape == Shape::kRisks;
  if (cox && train.init_scores.empty()) return 0;
  const std::vector<double> rests = map_rows(train.row_count, [&](std::size_t row) {
    return (cox ? 0 : portable_log(std::abs(train.labels[row]))) -
           (train.init_scores.empty() ? 0 : train.init_scores[row]);
  });
  const double mean = sum_over_team(*plan.team, rests.size(), [&](std::size_t row) { return rests[row]; }) /
                      static_cast<double>(plan.row_count);
  return cox ? mean : best_aft_constant(plan, constants, train, weights, mean);
}

}  // namespace trainer
