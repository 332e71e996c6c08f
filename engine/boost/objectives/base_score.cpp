#include "engine/boost/objectives/base_score.h"

#include <numeric>

#include "engine/boost/numbers.h"
#include "engine/boost/over_rows.h"
#include "shaders/common/selection.h"

namespace trainer {
namespace {

// LightGBM's floor on a class's share.
constexpr double kLeastShare = 1e-15;

double logit(double share) { return portable_log(std::max(share, kLeastShare) / std::max(1 - share, kLeastShare)); }

// Measuring from the first label keeps the digits of labels that lie close together far from 0.
double mean_label(const Dataset& train, const Weights& weights, double total_weight) {
  const double origin = train.labels.front();
  const double sum =
      sum_over_rows(train.row_count, [&](std::size_t row) { return (train.labels[row] - origin) * weights[row]; });
  return origin + sum / total_weight;
}

}  // namespace

std::vector<double> best_constants(const ScoringPlan& plan, const Dataset& train, const Weights& weights) {
  const Objective& objective = *plan.objective;
  if (objective.task == Task::kRanking) return {0};
  const double total = sum_over_rows(train.row_count, [&](std::size_t row) { return weights[row]; });
  if (objective.transform == Transform::kIdentity) return {mean_label(train, weights, total)};

  std::vector<double> scores = objective.task == Task::kMulticlass
                                   ? class_totals(train, weights, plan.tree_count)
                                   : std::vector{sum_over_rows(train.row_count, [&](std::size_t row) {
                                       return train.labels[row] * weights[row];
                                     })};
  for (double& score : scores) {
    const double floor = objective.transform == Transform::kExp ? 0x1p-1000 : kLeastShare;
    score = objective.transform == Transform::kSigmoid ? logit(score / total) / plan.sigmoid_slope
                                                       : portable_log(std::max(score / total, floor));
  }
  return scores;
}

double weighted_percentile(std::span<const double> values, std::span<const u32> weights, u32 share) {
  using Entry = std::pair<double, u32>;
  std::vector<Entry> entries =
      map_rows(values.size(), [&](std::size_t row) { return Entry(values[row], weights.empty() ? 1 : weights[row]); });
  const auto weight_of = [](auto begin, auto end) {
    return std::accumulate(begin, end, u64{0}, [](u64 sum, const Entry& entry) { return sum + entry.second; });
  };
  auto begin = entries.begin();
  auto end = entries.end();
  u64 rank = percentile_rank(weight_of(begin, end), share);
  while (end - begin > 1) {
    const auto middle = begin + (end - begin) / 2;
    std::nth_element(begin, middle, end, [](const Entry& a, const Entry& b) { return a.first < b.first; });
    const u64 below = weight_of(begin, middle);
    if (rank <= below) {
      end = middle;
    } else {
      rank -= below;
      begin = middle;
    }
  }
  return begin->first + 0.0;  // -0 and 0 tie, and the library chooses between them
}

}  // namespace trainer
