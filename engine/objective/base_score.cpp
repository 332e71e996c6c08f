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

// log(the sum of factor(row) * exp(power * offset)), without overflow. Some factor must be above 0.
template <typename Factor>
double log_sum(const Dataset& train, Team& team, double power, const Factor& factor) {
  constexpr double kNoTerm = -1e300;
  const auto exponent = [&](std::size_t row) { return factor(row) > 0 ? power * train.init_scores[row] : kNoTerm; };
  const double top = max_over_team(team, train.row_count, exponent);
  const std::vector<double> terms =
      map_rows(train.row_count, [&](std::size_t row) { return factor(row) * portable_exp(exponent(row) - top); });
  return top + portable_log(
                   std::max(sum_over_team(team, terms.size(), [&](std::size_t row) { return terms[row]; }), 0x1p-1000));
}

// Newton's method, which halves the bracket wherever it would leave it.
double logit_beside_offsets(const ScoringPlan& plan, const Dataset& train, const Weights& weights, double alone) {
  constexpr int kMostNewtonTurns = 100;
  Team& team = *plan.team;
  const std::size_t count = train.row_count;
  double low = alone - max_over_team(team, count, [&](std::size_t row) { return train.init_scores[row]; });
  double high = alone + max_over_team(team, count, [&](std::size_t row) { return -train.init_scores[row]; });
  double constant = (low + high) / 2;
  for (int turn = 0; turn < kMostNewtonTurns; ++turn) {
    const std::vector<double> chances = map_rows(count, [&](std::size_t row) {
      return 1 / (1 + portable_exp(-plan.sigmoid_slope * (constant + train.init_scores[row])));
    });
    const double excess =
        sum_over_team(team, count, [&](std::size_t row) { return weights[row] * (chances[row] - train.labels[row]); });
    const double slope = plan.sigmoid_slope * sum_over_team(team, count, [&](std::size_t row) {
                           return weights[row] * chances[row] * (1 - chances[row]);
                         });
    if (std::abs(excess) <= 1e-9 * slope) break;
    (excess > 0 ? high : low) = constant;
    const double next = constant - excess / std::max(slope, 0x1p-500);
    constant = next > low && next < high ? next : (low + high) / 2;
  }
  return constant;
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
  if (objective.task == Task::kRanking || objective.task == Task::kSurvival) return {0};
  Team& team = *plan.team;
  const double total = weights.uniform()
                           ? static_cast<double>(plan.row_count)
                           : sum_over_team(team, train.row_count, [&](std::size_t row) { return weights[row]; });
  if (objective.transform == Transform::kIdentity) return {mean_label(train, weights, total, team)};

  std::vector<double> scores = objective.task == Task::kMulticlass
                                   ? class_totals(train, weights, plan.output_count, team)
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

double best_constant_beside_offsets(const ScoringPlan& plan, const ObjectiveConstants& constants, const Dataset& train,
                                    const Weights& weights, double alone) {
  Team& team = *plan.team;
  if (plan.objective->transform == Transform::kSigmoid) return logit_beside_offsets(plan, train, weights, alone);
  const auto weight = [&](std::size_t row) { return weights[row]; };
  if (plan.objective->transform == Transform::kExp) {
    const auto weighted_label = [&](std::size_t row) { return weights[row] * train.labels[row]; };
    return log_sum(train, team, 1 - constants.variance_power, weighted_label) -
           log_sum(train, team, 2 - constants.variance_power, weight);
  }
  return sum_over_team(team, train.row_count,
                       [&](std::size_t row) { return weights[row] * (train.labels[row] - train.init_scores[row]); }) /
         sum_over_team(team, train.row_count, weight);
}

Spread spread_of(const Dataset& train, std::span<const double> values, Team& team) {
  constexpr u64 kSampleRows = 1U << 15;
  const u64 count = team.total(std::ranges::count_if(values, [](double value) { return value > 0; }));
  if (count == 0) return {};
  const u64 bound = (kSampleRows << 32) / count;
  std::vector<double> sample;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] > 0 && draw(0, train.row_number(row)) < bound) sample.push_back(values[row]);
  }
  sample = team.concatenate(sample);
  std::ranges::sort(sample);
  const std::size_t last = sample.size() - 1;
  return {.low = sample[last / 100], .median = sample[last / 2], .high = sample[last - last / 100]};
}

u32 percentile_weight(double weight, u64 row_count) {
  const auto whole = static_cast<u64>(std::max(weight * power_of_two(61 - top_bit(row_count)), 1.0));
  const auto shift = static_cast<u32>(max(top_bit(whole) + 1 - static_cast<i32>(kWeightMantissaBits), 0));
  return (shift << kWeightMantissaBits) | static_cast<u32>(whole >> shift);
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
            if (digit < some.size()) some[digit] += weights.empty() ? 1 : selection_weight(weights[row]);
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
