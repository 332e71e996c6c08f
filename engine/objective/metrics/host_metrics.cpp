#include "engine/objective/metrics/host_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/error.h"

namespace trainer {
namespace {

double or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }
double or_undefined(double part, double whole) { return whole > 0 ? part / whole : kUndefined; }

double of_one_class(u32 code, const ClassTally& tally) {
  if (code == kMetricPrecision) return or_zero(tally.right, tally.predicted);
  if (code == kMetricF1) return or_zero(2 * tally.right, tally.labelled + tally.predicted);
  return or_zero(tally.right, tally.labelled);
}

// A model's probabilities beside its labels.
class Probabilities {
 public:
  Probabilities(const ScoredRows& rows, const Counted& counted)
      : rows_(rows), counted_(counted), width_(rows.scores_per_row), values_(predictions_of(rows)) {}

  [[nodiscard]] double of_decisions(u32 code) const {
    std::vector<ClassTally> classes(std::max<std::size_t>(width_, 2));
    for (std::size_t row = 0; row < counted_.size(); ++row) {
      const double weight = counted_.weight(row);
      if (weight == 0) continue;
      const std::size_t labelled = label_class(row);
      const std::size_t predicted = predicted_class(row);
      classes[labelled].labelled += weight;
      classes[predicted].predicted += weight;
      if (labelled == predicted) classes[labelled].right += weight;
    }
    return decision_metric(code, classes, width_ == 1);
  }

  [[nodiscard]] double brier() const {
    return counted_.mean([&](std::size_t row) {
      double sum = 0;
      for (std::size_t output = 0; output < width_; ++output) {
        const double error = values_[row * width_ + output] - outcome(row, output);
        sum += error * error;
      }
      return sum;
    });
  }

  // Over ten bands of equal width. With several classes it judges the probability of the predicted one.
  [[nodiscard]] double calibration_error() const {
    constexpr std::size_t kBandCount = 10;
    std::array<double, kBandCount> gaps{};
    double total = 0;
    for (std::size_t row = 0; row < counted_.size(); ++row) {
      const std::size_t output = width_ == 1 ? 0 : predicted_class(row);
      const double probability = values_[row * width_ + output];
      if (std::isnan(probability)) return kUndefined;
      const std::size_t band = std::min(static_cast<std::size_t>(probability * kBandCount), kBandCount - 1);
      gaps[band] += counted_.weight(row) * (probability - outcome(row, output));
      total += counted_.weight(row);
    }
    double sum = 0;
    for (const double gap : gaps) sum += std::abs(gap);
    return or_undefined(sum, total);
  }

 private:
  [[nodiscard]] double outcome(std::size_t row, std::size_t output) const {
    if (width_ == 1) return std::min(rows_.labels[row], 1.0);
    return rows_.labels[row] == static_cast<double>(output) ? 1 : 0;
  }

  [[nodiscard]] std::size_t label_class(std::size_t row) const {
    if (width_ == 1) return rows_.labels[row] > 0 ? 1 : 0;
    const auto own = static_cast<std::size_t>(rows_.labels[row]);
    if (own >= width_) fail(Fault::kData, "a label is class {}, but the model has {}", own, width_);
    return own;
  }

  [[nodiscard]] std::size_t predicted_class(std::size_t row) const {
    if (width_ == 1) {
      const std::optional<double>& threshold = rows_.decision.threshold;
      return (threshold ? values_[row] >= *threshold : values_[row] > 0.5) ? 1 : 0;
    }
    // Raw scores still differ where their probabilities have rounded alike.
    const auto own = (rows_.decision.calibrates() ? std::span(values_) : rows_.scores).subspan(row * width_, width_);
    return std::ranges::max_element(own) - own.begin();
  }

  const ScoredRows& rows_;
  const Counted& counted_;
  std::size_t width_;
  std::vector<double> values_;
};

// The sum over pairs of rows of the higher one's label less the lower one's, times both weights.
double concordant_sum(const ScoredRows& rows, const Counted& counted, std::span<const double> values) {
  const std::vector<KeyedRow> order = counted.in_order(values);
  double weight_above = 0;
  double labels_above = 0;
  double sum = 0;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    double weight = 0;
    double labels = 0;
    for (std::size_t place = begin; place < end; ++place) {
      const u32 row = order[place].row;
      weight += counted.weight(row);
      labels += counted.weight(row) * (rows.labels[row] - rows.labels[order.front().row]);
    }
    sum += labels_above * weight - labels * weight_above;
    weight_above += weight;
    labels_above += labels;
  });
  return sum;
}

double of_order(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const u32 code = metric.code();
  if (code == kMetricGini) {
    return or_undefined(concordant_sum(rows, counted, rows.scores), concordant_sum(rows, counted, rows.labels));
  }
  const std::vector<Cut> cuts = counted.cuts(rows.scores);
  if (cuts.empty()) return kUndefined;
  const Cut& all = cuts.back();
  if (code == kMetricPrecisionAtTop) return hits_in_top(cuts, metric.parameter) / (metric.parameter * all.weight());
  if (code == kMetricLiftAtTop) return or_undefined(hits_in_top(cuts, metric.parameter), metric.parameter * all.hits);
  if (all.hits == 0 || all.misses == 0) return kUndefined;
  double best = 0;
  for (const Cut& cut : cuts) {
    const double recall = cut.hits / all.hits;
    const double false_rate = cut.misses / all.misses;
    if (code == kMetricKs) best = std::max(best, std::abs(recall - false_rate));
    if (code == kMetricRecallAtFpr && false_rate <= metric.parameter) best = recall;
  }
  return best;
}

double of_errors(u32 code, const ScoredRows& rows, const Counted& counted) {
  const std::vector<double> predictions = predictions_of(rows);
  const auto error = [&](std::size_t row) { return predictions[row] - rows.labels[row]; };
  const auto size = [&](std::size_t row) { return std::abs(rows.labels[row]); };
  if (code == kMetricBias) return or_undefined(counted.mean(error), counted.mean(size));
  if (code == kMetricWape) {
    return or_undefined(counted.mean([&](std::size_t row) { return std::abs(error(row)); }), counted.mean(size));
  }
  if (code == kMetricSmape) {
    return counted.mean(
        [&](std::size_t row) { return or_zero(2 * std::abs(error(row)), size(row) + std::abs(predictions[row])); });
  }
  return std::sqrt(counted.mean([&](std::size_t row) {
    const double ratio = (1 + std::max(predictions[row], 0.0)) / (1 + rows.labels[row]);
    const double logarithm = std::isfinite(ratio) ? portable_log(ratio) : ratio;
    return logarithm * logarithm;
  }));
}

double of_intervals(u32 code, const ScoredRows& rows, const Counted& counted) {
  const std::vector<Bounds> bounds = bounds_of(rows);
  if (bounds.empty()) return kUndefined;
  return counted.mean([&](std::size_t row) {
    const auto [lower, upper] = bounds[row];
    if (code == kMetricIntervalWidth) return upper - lower;
    return lower <= rows.labels[row] && rows.labels[row] <= upper ? 1.0 : 0.0;
  });
}

}  // namespace

double decision_metric(u32 code, std::span<const ClassTally> classes, bool binary) {
  double total = 0;
  double right = 0;
  for (const ClassTally& tally : classes) {
    total += tally.labelled;
    right += tally.right;
  }
  if (total == 0) return kUndefined;
  if (code == kMetricAccuracy) return right / total;
  if (code == kMetricMcc) {
    double predicted_total = 0;
    for (const ClassTally& tally : classes) predicted_total += tally.predicted;
    double agreement = 0;
    double label_spread = 0;
    double prediction_spread = 0;
    for (const ClassTally& tally : classes) {
      agreement += tally.right * total - tally.labelled * tally.predicted;
      label_spread += tally.labelled * (total - tally.labelled);
      prediction_spread += tally.predicted * (predicted_total - tally.predicted);
    }
    return or_zero(agreement, std::sqrt(label_spread * prediction_spread));
  }
  if (binary && code != kMetricBalancedAccuracy) return of_one_class(code, classes[1]);
  double sum = 0;
  double count = 0;
  for (const ClassTally& tally : classes) {
    if (tally.labelled == 0 && (code == kMetricBalancedAccuracy || tally.predicted == 0)) continue;
    sum += of_one_class(code, tally);
    ++count;
  }
  return sum / count;
}

double decision_metric(u32 code, const Cut& cut, const Cut& all) {
  const std::array<ClassTally, 2> classes = {
      {{.right = all.misses - cut.misses, .labelled = all.misses, .predicted = all.weight() - cut.weight()},
       {.right = cut.hits, .labelled = all.hits, .predicted = cut.weight()}}};
  return decision_metric(code, classes, true);
}

double hits_in_top(std::span<const Cut> cuts, double share) {
  const double weight = share * cuts.back().weight();
  const auto last = std::ranges::lower_bound(cuts, weight, {}, &Cut::weight);
  const Cut before = last == cuts.begin() ? Cut{} : *(last - 1);
  return before.hits + (last->hits - before.hits) * or_zero(weight - before.weight(), last->weight() - before.weight());
}

std::vector<Bounds> bounds_of(const ScoredRows& rows) {
  const std::optional<Interval>& interval = rows.decision.interval;
  if (!interval && rows.quantiles.size() < 2) return {};
  const std::vector<double> predictions = predictions_of(rows);
  const std::size_t central = central_quantile(rows.quantiles);
  return map_rows(rows.labels.size(), [&](std::size_t row) {
    const auto outputs = std::span(predictions).subspan(row * rows.scores_per_row, rows.scores_per_row);
    return interval ? interval->around(outputs[central], outputs) : Bounds{outputs.front(), outputs.back()};
  });
}

double compute_host_metric(const Metric& metric, const ScoredRows& rows, const Counted& counted) {
  const u32 code = metric.code();
  if (metric.type->judges == Judges::kSurvival) return survival_metric(metric, rows, counted);
  if (code <= kMetricMcc) return Probabilities(rows, counted).of_decisions(code);
  if (code == kMetricBrier) return Probabilities(rows, counted).brier();
  if (code == kMetricEce) return Probabilities(rows, counted).calibration_error();
  if (code <= kMetricLiftAtTop) return of_order(metric, rows, counted);
  if (code <= kMetricBias) return of_errors(code, rows, counted);
  return of_intervals(code, rows, counted);
}

}  // namespace trainer
