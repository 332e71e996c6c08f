// The likelihoods of cox and aft, and Harrell's concordance.
#include <algorithm>
#include <cmath>

#include "engine/objective/metrics/host_metrics.h"
#include "engine/objective/numbers.h"
#include "shaders/common/losses.h"
#include "shaders/common/objectives/aft.h"

namespace trainer {
namespace {

std::vector<KeyedRow> latest_first(const ScoredRows& rows, const Counted& counted) {
  return counted.in_order(map_rows(counted.size(), [&](std::size_t row) { return std::abs(rows.labels[row]); }));
}

// The mean over the events of -log(the row's risk over the sum of those at risk), with weights whose mean is 1.
double cox_loss(const ScoredRows& rows, const Counted& counted) {
  const std::vector<KeyedRow> order = latest_first(rows, counted);
  const double top = max_over_rows(order.size(), [&](std::size_t place) { return rows.scores[order[place].row]; });
  const double mean_weight =
      sum_over_rows(order.size(), [&](std::size_t place) { return counted.weight(order[place].row); }) /
      static_cast<double>(order.size());
  const std::vector<double> risks =
      map_rows(counted.size(), [&](std::size_t row) { return portable_exp(rows.scores[row] - top); });
  double at_risk = 0;
  double events = 0;
  double loss = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    double tied = 0;
    for (std::size_t place = begin; place < end; ++place) {
      const u32 row = order[place].row;
      at_risk += counted.weight(row) * risks[row];
      if (std::signbit(rows.labels[row])) continue;
      tied += counted.weight(row);
      loss -= counted.weight(row) * (rows.scores[row] - top);
    }
    if (tied > 0) loss += tied * portable_log(std::max(at_risk / mean_weight, 0x1p-1000));
    events += tied;
  });
  return events > 0 ? loss / events : kUndefined;
}

// -log of the noise's density at z if `seen`, and otherwise of its chance to exceed z.
double noise_loss(AftDistribution distribution, double z, bool seen) {
  constexpr double kLogOfRootTwoPi = 0.9189385332046728;
  if (distribution == AftDistribution::kExtreme) return portable_exp(z) - (seen ? z : 0);
  if (distribution == AftDistribution::kLogistic) {
    const double tail = std::max(z, 0.0) + log_one_plus(portable_exp(-std::abs(z)));
    return seen ? 2 * tail - z : tail;
  }
  const double of_density = z * z / 2 + kLogOfRootTwoPi;
  if (seen) return of_density;
  const double of_tail = of_density + portable_log(std::abs(z) + double_of(normal_excess(real_of(std::abs(z)))));
  return z >= 0 ? of_tail : -portable_log(1 - portable_exp(-of_tail));
}

double mean_aft_loss(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const double log_scale = portable_log(metric.parameter);
  return counted.mean([&](std::size_t row) {
    const double label = rows.labels[row];
    if (label == 0) return kUndefined;
    const double log_time = portable_log(std::abs(label));
    const double z = (log_time - rows.scores[row]) / metric.parameter;
    return noise_loss(metric.distribution, z, label > 0) + (label > 0 ? log_scale + log_time : 0);
  });
}

// Fenwick's tree of the weights at each rank.
class RankWeights {
 public:
  explicit RankWeights(std::size_t count) : sums_(count + 1) {}

  void add(u32 rank, double weight) {
    for (std::size_t at = rank + 1; at < sums_.size(); at += at & -at) sums_[at] += weight;
  }
  [[nodiscard]] double below(u32 rank) const {
    double sum = 0;
    for (u32 at = rank; at > 0; at &= at - 1) sum += sums_[at];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

// A pair counts if one row's event comes before the other's time, or at the time at which the other is censored.
double concordance(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const std::vector<KeyedRow> by_score = counted.in_order(rows.scores);
  std::vector<u32> ranks(counted.size());  // 0 for the highest score
  u32 rank_count = 0;
  for_each_run(by_score, [&](std::size_t begin, std::size_t end) {
    for (std::size_t place = begin; place < end; ++place) ranks[by_score[place].row] = rank_count;
    ++rank_count;
  });
  const std::vector<KeyedRow> order = latest_first(rows, counted);
  RankWeights later(rank_count);
  double later_weight = 0;
  double pairs = 0;
  double later_higher = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    const auto each = [&](bool seen, const auto& visit) {
      for (std::size_t place = begin; place < end; ++place) {
        const u32 row = order[place].row;
        if (std::signbit(rows.labels[row]) != seen) visit(ranks[row], counted.weight(row));
      }
    };
    const auto add = [&](u32 rank, double weight) {
      later.add(rank, weight);
      later_weight += weight;
    };
    each(false, add);
    each(true, [&](u32 rank, double weight) {
      pairs += weight * later_weight;
      later_higher += weight * (later.below(rank) + later.below(rank + 1)) / 2;
    });
    each(true, add);
  });
  if (!(pairs > 0)) return kUndefined;
  return (metric.scores_risk ? pairs - later_higher : later_higher) / pairs;
}

}  // namespace

double survival_metric(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  if (metric.code() == kMetricCox) return cox_loss(rows, counted);
  return metric.code() == kMetricAft ? mean_aft_loss(metric, rows, counted) : concordance(metric, rows, counted);
}

}  // namespace trainer
