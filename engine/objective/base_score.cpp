#include "engine/objective/base_score.h"

#include <numeric>

#include "engine/objective/numbers.h"
#include "engine/objective/over_team.h"
#include "shaders/common/selection.h"

namespace trainer {
namespace {

// LightGBM's floor on a class's share.
constexpr double kLeastShare = 1e-15;

double logit(double share) { return portable_log(std::max(share, kLeastShare) / std::max(1 - share, kLeastShare)); }

// Measuring from the first label keeps the digits of labels that lie close together far from 0.
double mean_label(const Dataset& train, const Weights& weights, double total_weight, Team& team) {
  const double origin = team.concatenate(std::vector{train.labels.front()}).front();
  const double sum = sum_over_team(team, train.row_count,
                                   [&](std::size_t row) { return (train.labels[row] - origin) * weights[row]; });
  return origin + sum / total_weight;
}

constexpr u64 kTopBit = u64{1} << 63;

// Ascends as the values do. -0 has the key of 0.
u64 ascending_key(double value) {
  const auto bits = std::bit_cast<u64>(value + 0.0);
  return (bits & kTopBit) != 0 ? ~bits : bits | kTopBit;
}

double value_of_key(u64 key) { return std::bit_cast<double>((key & kTopBit) != 0 ? key ^ kTopBit : ~key); }

}  // namespace

std::vector<double> best_constants(const ScoringPlan& plan, const Dataset& train, const Weights& weights) {
  const Objective& objective = *plan.objective;
  if (objective.task == Task::kRanking) return {0};
  Team& team = *plan.team;
  const double total = weights.uniform()
                           ? static_cast<double>(plan.row_count)
                           : sum_over_team(team, train.row_count, [&](std::size_t row) { return weights[row]; });
  if (objective.transform == Transform::kIdentity) return {mean_label(train, weights, total, team)};

  std::vector<double> scores = objective.task == Task::kMulticlass
                                   ? class_totals(train, weights, plan.tree_count, team)
                                   : std::vector{sum_over_team(team, train.row_count, [&](std::size_t row) {
                                       return train.labels[row] * weights[row];
                                     })};
  for (double& score : scores) {
    const double floor = objective.transform == Transform::kExp ? 0x1p-1000 : kLeastShare;
    score = objective.transform == Transform::kSigmoid ? logit(score / total) / plan.sigmoid_slope
                                                       : portable_log(std::max(score / total, floor));
  }
  return scores;
}

// Found digit by digit, as in shaders/common/selection.h.
double weighted_percentile(std::span<const double> values, std::span<const u32> weights, u32 share, Team& team) {
  constexpr u32 kPercentileDigitBits = 8;
  u64 prefix = 0;
  u64 rank = 0;
  for (u32 shift = 64; shift > 0;) {
    shift -= kPercentileDigitBits;
    std::vector<u64> counts =
        reduce_ranges<std::vector<u64>>(values.size(), AddEach(), [&](std::size_t begin, std::size_t end) {
          std::vector<u64> some(1U << kPercentileDigitBits);
          for (std::size_t row = begin; row < end; ++row) {
            const u64 digit = (ascending_key(values[row]) ^ prefix) >> shift;
            if (digit < some.size()) some[digit] += weights.empty() ? 1 : weights[row];
          }
          return some;
        });
    counts.resize(1U << kPercentileDigitBits);
    team.sum(counts);
    if (rank == 0) rank = percentile_rank(std::accumulate(counts.begin(), counts.end(), u64{0}), share);
    u64 digit = 0;
    while (digit + 1 < counts.size() && counts[digit] < rank) rank -= counts[digit++];
    prefix |= digit << shift;
  }
  return value_of_key(prefix);
}

}  // namespace trainer
