// The metrics in double precision. A preset chooses its members by them, so they use nothing of the C library's.
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/base/error.h"
#include "engine/objective/metrics/dcg.h"
#include "engine/objective/metrics/host_metrics.h"
#include "engine/objective/metrics/metric.h"
#include "shaders/common/losses.h"

namespace trainer {
namespace {

constexpr double kLoglossCap = 52 * std::numbers::ln2;
constexpr double kMeanFloor = 1e-10;

// log(1 + x) for |x| < 1/4, as 2 atanh(x / (2 + x)). It keeps the digits that 1 + x would lose.
double log_near_one(double x) {
  const double ratio = x / (2 + x);
  double series = 0;
  for (int power = 19; power >= 1; power -= 2) series = series * ratio * ratio + 1.0 / power;
  return 2 * ratio * series;
}

double own_log(double x) {
  if (x > 0.75 && x < 1.25) return log_near_one(x - 1);
  if (x == 0) return -std::numeric_limits<double>::infinity();
  return x > 0 && std::isfinite(x) ? portable_log(x) : std::sqrt(x);
}

double own_log1p(double x) { return std::abs(x) < 0.25 ? log_near_one(x) : own_log(1 + x); }

double own_pow(double base, double power) { return portable_exp(power * own_log(base)); }

double capped_softplus(double x) {
  return std::min(std::max(x, 0.0) + own_log1p(portable_exp(-std::abs(x))), kLoglossCap);
}

double error_loss(const Metric& metric, double prediction, double label) {
  const double size = std::abs(prediction - label);
  const double parameter = metric.parameter;
  switch (metric.code()) {
    case kMetricL1:
      return size;
    case kMetricQuantile:
      return size * (prediction > label ? 1 - parameter : parameter);
    case kMetricHuber:
      return size <= parameter ? size * size / 2 : parameter * (size - parameter / 2);
    case kMetricFair:
      return parameter * (size - parameter * own_log1p(size / parameter));
    case kMetricMape:
      return size / std::max(1.0, std::abs(label));
    default:
      return size * size;
  }
}

double mean_loss(const Metric& metric, double mean, double label) {
  const double power = metric.parameter;
  switch (metric.code()) {
    case kMetricPoisson:
      return mean - label * own_log(mean);
    case kMetricPoissonDeviance:
      return 2 * ((label > 0 ? label * own_log(label / mean) : 0) - label + mean);
    case kMetricGamma:
      return label / mean + own_log(mean);
    case kMetricGammaDeviance:
      return 2 * (label / mean - own_log(label / mean) - 1);
    default:
      return own_pow(mean, 2 - power) / (2 - power) - label * own_pow(mean, 1 - power) / (1 - power);
  }
}

double class_loss(const Metric& metric, const ScoredRows& rows, std::size_t row) {
  const std::span<const double> scores = rows.scores.subspan(row * rows.scores_per_row, rows.scores_per_row);
  const auto own = static_cast<std::size_t>(rows.labels[row]);
  if (own >= scores.size()) fail(Fault::kData, "a label is class {}, but the model has {}", own, scores.size());
  const auto best = std::max_element(scores.begin(), scores.end());
  if (metric.code() == kMetricMultiError) return &*best == &scores[own] ? 0 : 1;
  if (rows.transform != Transform::kSoftmax) return capped_softplus(-rows.sigmoid_slope * scores[own]);
  double others = 0;
  for (const double& score : scores) others += &score == &*best ? 0 : portable_exp(score - *best);
  return std::min(own_log1p(others) + (*best - scores[own]), kLoglossCap);
}

double loss(const Metric& metric, const ScoredRows& rows, std::size_t row) {
  const u32 code = metric.code();
  if (code >= kMetricMultiLogloss) return class_loss(metric, rows, row);
  const double label = rows.labels[row];
  double score = rows.scores[row];
  if (code == kMetricBinaryError) return (score > 0) == (label > 0) ? 0 : 1;
  if (code == kMetricLogloss) {
    return label * capped_softplus(-rows.sigmoid_slope * score) +
           (1 - label) * capped_softplus(rows.sigmoid_slope * score);
  }
  apply_transform(rows.transform, rows.sigmoid_slope, {&score, 1});
  if (code < kMetricPoisson) return error_loss(metric, score, label);
  return mean_loss(metric, rows.transform == Transform::kExp ? score : std::max(score, kMeanFloor), label);
}

double area_under_curve(u32 code, const ScoredRows& rows, const Counted& counted) {
  const std::vector<KeyedRow> order = counted.in_order(rows.scores);
  long double hits = 0;
  long double misses = 0;
  long double area = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    long double new_hits = 0;
    long double new_misses = 0;
    for (std::size_t place = begin; place < end; ++place) {
      (rows.labels[order[place].row] > 0 ? new_hits : new_misses) += counted.weight(order[place].row);
    }
    hits += new_hits;
    misses += new_misses;
    area += code == kMetricAuc ? new_misses * (hits - new_hits / 2) : new_hits * hits / (hits + misses);
  });
  const long double whole = code == kMetricAuc ? hits * misses : hits;
  return whole > 0 ? static_cast<double>(area / whole) : kUndefined;
}

// In these two, `labels` are those of `order`, which holds one query.
double ndcg(const Metric& metric, std::span<const KeyedRow> order, std::span<const double> labels,
            std::span<const double> discounts) {
  double dcg = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    double gain = 0;
    double discount = 0;
    for (std::size_t place = begin; place < end; ++place) {
      gain += metric.label_gain[static_cast<std::size_t>(labels[place])];
      if (place < metric.at) discount += discounts[place];
    }
    dcg += gain * discount / static_cast<double>(end - begin);
  });
  const double best = best_dcg(labels, metric.label_gain, discounts);
  return best > 0 ? dcg / best : 1;
}

double average_precision_at(const Metric& metric, std::span<const KeyedRow> order, std::span<const double> labels) {
  double above = 0;
  double sum = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    const auto size = static_cast<double>(end - begin);
    double hits = 0;
    for (std::size_t place = begin; place < end; ++place) hits += labels[place] > 0 ? 1 : 0;
    for (std::size_t place = begin; place < std::min<std::size_t>(end, metric.at); ++place) {
      const double tied_above = place == begin ? 0 : static_cast<double>(place - begin) * (hits - 1) / (size - 1);
      sum += hits / size * (above + tied_above + 1) / static_cast<double>(place + 1);
    }
    above += hits;
  });
  return above > 0 ? sum / std::min<double>(above, metric.at) : 1;
}

// Keys are query numbers, and each query's rows run from its highest score.
std::vector<KeyedRow> by_query(const ScoredRows& rows, const std::vector<KeyedRow>& order) {
  std::vector<KeyedRow> grouped = map_rows(order.size(), [&](std::size_t place) {
    const u32 row = order[place].row;
    const auto& starts = rows.group_starts;
    const auto query =
        rows.groups.empty() ? std::upper_bound(starts.begin(), starts.end(), row) - starts.begin() : rows.groups[row];
    return KeyedRow{static_cast<u64>(query), static_cast<u32>(place)};
  });
  std::vector<KeyedRow> spare;
  radix_sort(grouped, spare);
  return grouped;
}

// A query weighs as much as its mean row.
double mean_over_queries(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const std::vector<KeyedRow> order = counted.in_order(rows.scores);
  const std::vector<KeyedRow> grouped = by_query(rows, order);
  const std::vector<double> discounts = map_rows(
      metric.at, [](std::size_t place) { return 1 / (own_log(static_cast<double>(place + 2)) / std::numbers::ln2); });
  double sum = 0;
  double total = 0;
  std::vector<KeyedRow> query;
  std::vector<double> labels;
  for_each_run(grouped, [&](std::size_t begin, std::size_t end) {
    query.clear();
    labels.clear();
    double weight = 0;
    for (std::size_t index = begin; index < end; ++index) {
      query.push_back(order[grouped[index].row]);
      labels.push_back(rows.labels[query.back().row]);
      weight += counted.weight(query.back().row);
    }
    weight /= static_cast<double>(end - begin);
    sum += weight * (metric.code() == kMetricNdcg ? ndcg(metric, query, labels, discounts)
                                                  : average_precision_at(metric, query, labels));
    total += weight;
  });
  return total > 0 ? sum / total : kUndefined;
}

// The raw scores that would give the calibrated probabilities with no calibrator.
std::vector<double> calibrated_scores(const ScoredRows& rows) {
  std::vector<double> scores = predictions_of(rows);
  for (double& score : scores) {
    score = rows.transform == Transform::kSoftmax ? own_log(score)
                                                  : (own_log(score) - own_log1p(-score)) / rows.sigmoid_slope;
    score = std::clamp(score, -1e300, 1e300);
  }
  return scores;
}

double mean_of_losses(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const double mean = counted.mean([&](std::size_t row) { return loss(metric, rows, row); });
  if (metric.code() == kMetricR2) {
    const double variance = label_variance(rows);
    return variance > 0 ? 1 - mean / variance : kUndefined;
  }
  return metric.code() == kMetricRmse ? std::sqrt(mean) : mean;
}

// The pinball loss is the mean of the quantiles' own. Other metrics judge the prediction.
double of_quantiles(const Metric& metric, const ScoredRows& rows) {
  const std::vector<double> sorted = predictions_of(rows);
  const auto of_output = [&](std::size_t output) {
    const std::vector<double> scores = one_output(sorted, rows.scores_per_row, output);
    ScoredRows one = rows;
    one.transform = Transform::kIdentity;
    one.scores_per_row = 1;
    one.scores = scores;
    one.quantiles = {};
    Metric own = metric;
    if (metric.code() == kMetricQuantile) own.parameter = rows.quantiles[output];
    return compute_metric(own, one);
  };
  if (metric.code() != kMetricQuantile) return of_output(central_quantile(rows.quantiles));
  double sum = 0;
  for (std::size_t output = 0; output < rows.quantiles.size(); ++output) sum += of_output(output);
  return sum / static_cast<double>(rows.quantiles.size());
}

}  // namespace

ScoredRows scored_rows(const Model& model, std::span<const double> scores, std::span<const double> labels,
                       std::span<const double> weights) {
  return {.transform = model.transform,
          .sigmoid_slope = model.sigmoid_slope,
          .scores_per_row = static_cast<u32>(model.base_scores.size()),
          .scores = scores,
          .labels = labels,
          .weights = weights,
          .group_starts = {},
          .groups = {},
          .quantiles = model.quantiles,
          .decision = model.decision,
          .several_labels = !model.schema.more_labels.empty()};
}

std::vector<double> predictions_of(const ScoredRows& rows) {
  std::vector<double> values(rows.scores.begin(), rows.scores.end());
  const std::size_t width = rows.scores_per_row;
  parallel_ranges(values.size() / width, kRowsPerPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      rows.decision.predict(rows.transform, rows.sigmoid_slope, std::span(values).subspan(row * width, width));
    }
  });
  return values;
}

double label_variance(const ScoredRows& rows) {
  const Counted counted(rows);
  std::size_t first = 0;
  while (first < counted.size() && counted.weight(first) == 0) ++first;
  const auto offset = [&](std::size_t row) { return rows.labels[row] - rows.labels[first]; };
  const double mean = counted.mean(offset);
  return counted.mean([&](std::size_t row) { return (offset(row) - mean) * (offset(row) - mean); });
}

double compute_metric(const Metric& metric, const ScoredRows& rows) {
  if (rows.several_labels)
    return mean_over_labels(rows, [&](const ScoredRows& one) { return compute_metric(metric, one); });
  if (rows.quantiles.size() > 1 && metric.type->judges != Judges::kIntervals) return of_quantiles(metric, rows);
  const Counted counted(rows);
  check_metric_labels(metric, rows.weights.empty() ? rows.labels : std::span<const double>(counted.labels()),
                      "the label");
  const u32 code = metric.code();
  if (code >= kFirstHostMetric || metric.type->judges == Judges::kSurvival)
    return compute_host_metric(metric, rows, counted);
  // Calibration keeps the order of the scores.
  if (code >= kMetricNdcg) return mean_over_queries(metric, rows, counted);
  if (code >= kMetricAuc) return area_under_curve(code, rows, counted);
  if (!rows.decision.calibrates()) return mean_of_losses(metric, rows, counted);
  const std::vector<double> scores = calibrated_scores(rows);
  ScoredRows calibrated = rows;
  calibrated.scores = scores;
  return mean_of_losses(metric, calibrated, counted);
}

}  // namespace trainer
