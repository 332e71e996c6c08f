// Split conformal intervals. A row's *miss* is how far its label lies outside the prediction, or outside the outer
// quantiles, in units of a scale. The margin is that scale times the miss that the wanted share of held-out rows keep
// within.
#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/counted.h"

namespace trainer {
namespace {

// With so many rows to a knot, fitting the scale on the rows that then measure it costs little coverage.
constexpr std::size_t kRowsPerKnot = 200;
constexpr std::size_t kMostKnots = 10;

// The square root of the mean error at each level of the prediction. The error itself would give every level the same
// coverage, and a constant the same width; between them the mean width is least.
Polyline error_scale(const ScoredRows& rows, const Counted& counted, std::span<const double> predictions) {
  const auto error = [&](std::size_t row) { return std::abs(rows.labels[row] - predictions[row]); };
  const double typical = counted.mean(error);
  std::vector<KeyedRow> order = counted.in_order(predictions);
  std::ranges::reverse(order);
  const std::size_t knot_count = std::clamp<std::size_t>(order.size() / kRowsPerKnot, 1, kMostKnots);
  Polyline scale;
  for (std::size_t knot = 0, begin = 0, end = 0; end < order.size(); ++knot, begin = end) {
    end = std::max(begin, (knot + 1) * order.size() / knot_count);
    while (end < order.size() && order[end].key == order[end - 1].key) ++end;
    if (end == begin) continue;
    double weight = 0;
    double errors = 0;
    for (std::size_t place = begin; place < end; ++place) {
      weight += counted.weight(order[place].row);
      errors += counted.weight(order[place].row) * error(order[place].row);
    }
    scale.xs.push_back(predictions[order[(begin + end) / 2].row]);
    scale.ys.push_back(typical > 0 ? std::sqrt(std::max(errors / weight / typical, 0.01)) : 1);
  }
  return scale;
}

// Kish's: unequal weights count for fewer rows.
double effective_rows(const Counted& counted) {
  const double total = sum_over_rows(counted.size(), [&](std::size_t row) { return counted.weight(row); });
  return total > 0 ? total / counted.mean([&](std::size_t row) { return counted.weight(row); }) : 0;
}

}  // namespace

Interval fit_interval(double coverage, const ScoredRows& rows, const std::string& place) {
  const Counted counted(rows);
  const double row_count = effective_rows(counted);
  const double least_rows = std::max(1.0, std::ceil(coverage / (1 - coverage) * (1 - 1e-9)));
  if (row_count < least_rows) {
    fail(Fault::kData, "decision.coverage = {} needs at least {:.0f} held-out rows, and {} has {:.0f}{}; hold out more",
         coverage, least_rows, place, std::floor(row_count),
         rows.weights.empty() ? "" : " once weights are allowed for");
  }
  const std::size_t width = rows.scores_per_row;
  const std::vector<double> outputs = predictions_of(rows);
  if (!std::ranges::all_of(outputs, [](double output) { return std::abs(output) < 1e290; })) {
    fail(Fault::kData, "decision.coverage cannot be fitted, as some predictions of {} overflow", place);
  }
  const std::vector<double> predictions = one_output(outputs, width, central_quantile(rows.quantiles));
  Interval interval{.coverage = coverage, .margin = error_scale(rows, counted, predictions)};
  const std::vector<double> misses = map_rows(counted.size(), [&](std::size_t row) {
    const double label = rows.labels[row];
    return std::max(outputs[row * width] - label, label - outputs[(row + 1) * width - 1]) /
           interval.margin(predictions[row]);
  });
  // The new row is one more among them.
  double miss = counted.quantile(misses, coverage * (row_count + 1) / row_count);
  miss += std::abs(miss) * 0x1p-40;  // rounding must not leave out the rows that tie with this one
  for (double& knot : interval.margin.ys) knot *= miss;
  const bool never_negative = std::ranges::min(counted.labels()) >= 0;
  if (rows.transform == Transform::kExp || (never_negative && row_count >= kRowsPerKnot)) interval.floor = 0;
  return interval;
}

}  // namespace trainer
