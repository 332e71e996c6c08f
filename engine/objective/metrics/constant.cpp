// What each metric gives a model that predicts the same for every row, at that prediction's best.
#include <algorithm>
#include <cmath>

#include "engine/objective/metrics/counted.h"
#include "shaders/common/losses.h"

namespace trainer {
namespace {

// Past this a probability is 0 or 1 to every metric.
constexpr double kSureLogit = 700;

// `scores` are one row's.
double metric_at(const Metric& metric, const ScoredRows& rows, Transform transform, const std::vector<double>& scores) {
  const std::vector<double> all =
      map_rows(rows.labels.size() * scores.size(), [&](std::size_t place) { return scores[place % scores.size()]; });
  return compute_metric(metric, {.transform = transform,
                                 .sigmoid_slope = 1,
                                 .scores_per_row = static_cast<u32>(scores.size()),
                                 .scores = all,
                                 .labels = rows.labels,
                                 .weights = rows.weights,
                                 .group_starts = rows.group_starts,
                                 .groups = rows.groups});
}

double of_class_shares(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  if (rows.scores_per_row == 1) {
    const double share = counted.mean([&](std::size_t row) { return std::min(rows.labels[row], 1.0); });
    const bool flags_all = metric.code() >= kMetricPrecision && metric.code() <= kMetricF1;
    const double logit = flags_all ? kSureLogit : std::clamp(std::log(share / (1 - share)), -kSureLogit, kSureLogit);
    return metric_at(metric, rows, Transform::kSigmoid, {logit});
  }
  std::vector<double> scores(rows.scores_per_row);
  for (std::size_t row = 0; row < counted.size(); ++row) {
    const double label = rows.labels[row];
    if (label >= 0 && label < rows.scores_per_row) scores[static_cast<std::size_t>(label)] += counted.weight(row);
  }
  for (double& score : scores) score = std::max(std::log(score), -kSureLogit);
  return metric_at(metric, rows, Transform::kSoftmax, scores);
}

// For the losses whose best constant has no formula: the best of some of the labels, then golden sections around it.
double searched_minimum(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  constexpr std::size_t kParts = 12;
  constexpr int kSections = 24;
  constexpr double kGolden = 0.3819660112501051;
  const auto at = [&](double value) { return metric_at(metric, rows, Transform::kIdentity, {value}); };
  std::vector<double> labels = counted.labels();
  if (metric.code() == kMetricAft) {
    for (double& label : labels) label = std::log(std::abs(label));
    labels.push_back(std::ranges::max(labels) + 10 * metric.parameter);  // censoring can put it past every time
  }
  std::ranges::sort(labels);
  std::vector<double> points;
  for (std::size_t part = 0; part <= kParts; ++part) points.push_back(labels[(labels.size() - 1) * part / kParts]);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  std::vector<double> losses(points.size());
  std::ranges::transform(points, losses.begin(), at);

  const std::size_t place = std::ranges::min_element(losses) - losses.begin();
  double low = points[std::max<std::size_t>(place, 1) - 1];
  double high = points[std::min(place + 1, points.size() - 1)];
  double best = points[place];
  double least = losses[place];
  for (int section = 0; section < kSections; ++section) {
    const double tried = best + kGolden * ((high - best > best - low ? high : low) - best);
    const double loss = at(tried);
    if (loss < least) {
      (tried > best ? low : high) = best;
      best = tried;
      least = loss;
    } else {
      (tried > best ? high : low) = tried;
    }
  }
  return least;
}

double best_number(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  switch (metric.code()) {
    case kMetricL1:
    case kMetricWape:
      return counted.quantile(rows.labels, 0.5);
    case kMetricQuantile:
      return counted.quantile(rows.labels, metric.parameter);
    case kMetricMape: {
      const std::vector<double> weights = map_rows(counted.size(), [&](std::size_t row) {
        return counted.weight(row) / std::max(1.0, std::abs(rows.labels[row]));
      });
      ScoredRows relative = rows;
      relative.weights = weights;
      return Counted(relative).quantile(rows.labels, 0.5);
    }
    case kMetricRmsle:
      return std::expm1(counted.mean([&](std::size_t row) { return std::log1p(rows.labels[row]); }));
    default:
      return counted.mean([&](std::size_t row) { return rows.labels[row]; });
  }
}

// The interval between two quantiles of the labels that is meant to hold as many of them as the model's.
double of_label_interval(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const std::optional<Interval>& interval = rows.decision.interval;
  if (!interval && rows.quantiles.size() < 2) return kUndefined;
  const double lower = counted.quantile(rows.labels, interval ? (1 - interval->coverage) / 2 : rows.quantiles.front());
  const double upper = counted.quantile(rows.labels, interval ? (1 + interval->coverage) / 2 : rows.quantiles.back());
  if (metric.code() == kMetricIntervalWidth) return upper - lower;
  return counted.mean([&](std::size_t row) { return lower <= rows.labels[row] && rows.labels[row] <= upper ? 1 : 0; });
}

}  // namespace

double constant_metric(const Metric& metric, const ScoredRows& rows) {
  if (rows.several_labels)
    return mean_over_labels(rows, [&](const ScoredRows& one) { return constant_metric(metric, one); });
  const Counted counted(rows);
  if (counted.labels().empty()) return kUndefined;
  const u32 code = metric.code();
  const Judges judges = metric.type->judges;
  if (judges == Judges::kIntervals) return of_label_interval(metric, rows, counted);
  if (code == kMetricAft) return searched_minimum(metric, rows, counted);
  if (judges == Judges::kSurvival) return metric_at(metric, rows, Transform::kIdentity, {0});
  if (judges != Judges::kScore && judges != Judges::kQueries) return of_class_shares(metric, rows, counted);
  if (code == kMetricQuantile && rows.quantiles.size() > 1) {
    Metric one = metric;
    double sum = 0;
    for (const double quantile : rows.quantiles) {
      one.parameter = quantile;
      sum += metric_at(one, rows, Transform::kIdentity, {best_number(one, rows, counted)});
    }
    return sum / static_cast<double>(rows.quantiles.size());
  }
  if (code == kMetricHuber || code == kMetricFair || code == kMetricSmape) {
    return searched_minimum(metric, rows, counted);
  }
  const double value = metric_at(metric, rows, Transform::kIdentity, {best_number(metric, rows, counted)});
  // The mean leaves these at 0, but for rounding.
  return (code == kMetricR2 || code == kMetricBias) && !std::isnan(value) ? 0 : value;
}

bool can_beat_constant(const Metric& metric) {
  const u32 code = metric.code();
  return code != kMetricRecall && code != kMetricEce && code != kMetricBias &&
         metric.type->judges != Judges::kIntervals;
}

}  // namespace trainer
