#include "engine/model/decision.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/base/bytes.h"

namespace trainer {
namespace {

bool are_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool is_sound(const Polyline& line) {
  return !line.xs.empty() && line.xs.size() == line.ys.size() && are_finite(line.xs) && are_finite(line.ys) &&
         std::ranges::adjacent_find(line.xs, std::greater_equal()) == line.xs.end();
}

bool is_calibration_curve(const Polyline& line) {
  return is_sound(line) && std::ranges::is_sorted(line.ys) && line.ys.front() > 0 && line.ys.back() <= 1;
}

void write_polyline(ByteWriter& writer, const Polyline& line) {
  writer.put_array(line.xs);
  writer.put_array(line.ys);
}

Polyline read_polyline(ByteReader& reader) {
  return {.xs = reader.get_array<double>(), .ys = reader.get_array<double>()};
}

}  // namespace

double Polyline::operator()(double x) const {
  if (std::isnan(x)) return x;
  if (x <= xs.front()) return ys.front();
  if (x >= xs.back()) return ys.back();
  const std::size_t right = std::ranges::upper_bound(xs, x) - xs.begin();
  const std::size_t left = right - 1;
  return ys[left] + (ys[right] - ys[left]) * ((x - xs[left]) / (xs[right] - xs[left]));
}

Bounds Interval::around(double prediction, std::span<const double> outputs) const {
  const double reach = margin(prediction);
  return {.lower = std::min(prediction, std::max(floor, outputs.front() - reach)),
          .upper = std::max(prediction, outputs.back() + reach)};
}

void Decision::predict(Transform transform, double sigmoid_slope, std::span<double> scores) const {
  for (std::size_t output = 0; output < slopes.size(); ++output) {
    scores[output] = slopes[output] * scores[output] + intercepts[output];
  }
  apply_transform(transform, sigmoid_slope, scores);
  double total = 0;
  for (std::size_t output = 0; output < curves.size(); ++output) {
    scores[output] = curves[output](scores[output]);
    total += scores[output];
  }
  if (curves.size() < 2) return;
  for (double& score : scores) score /= total;
}

std::size_t central_quantile(std::span<const double> quantiles) {
  // Rounding must not decide between 0.1 and 0.9: the lower of two that are as near is taken.
  constexpr double kRounding = 1e-12;
  std::size_t best = 0;
  for (std::size_t place = 1; place < quantiles.size(); ++place) {
    if (std::abs(quantiles[place] - 0.5) < std::abs(quantiles[best] - 0.5) - kRounding) best = place;
  }
  return best;
}

void write_decision(ByteWriter& writer, const Decision& decision) {
  writer.put_array(decision.slopes);
  writer.put_array(decision.intercepts);
  writer.put_count(decision.curves.size());
  for (const Polyline& curve : decision.curves) write_polyline(writer, curve);
  writer.put_flag(decision.threshold.has_value());
  if (decision.threshold) writer.put(*decision.threshold);
  writer.put_flag(decision.interval.has_value());
  if (!decision.interval) return;
  writer.put(decision.interval->coverage);
  write_polyline(writer, decision.interval->margin);
  writer.put(decision.interval->floor);
}

Decision read_decision(ByteReader& reader) {
  Decision decision{.slopes = reader.get_array<double>(), .intercepts = reader.get_array<double>()};
  decision.curves.resize(reader.get_count(2 * sizeof(u64)));
  for (Polyline& curve : decision.curves) curve = read_polyline(reader);
  if (reader.get_flag()) decision.threshold = reader.get<double>();
  if (reader.get_flag()) {
    decision.interval =
        Interval{.coverage = reader.get<double>(), .margin = read_polyline(reader), .floor = reader.get<double>()};
  }
  return decision;
}

std::string find_decision_flaw(const Decision& decision, Transform transform, std::size_t output_count) {
  const bool gives_probabilities = transform == Transform::kSigmoid || transform == Transform::kSoftmax;
  if (decision.intercepts.size() != decision.slopes.size() || !are_finite(decision.slopes) ||
      !are_finite(decision.intercepts) || !std::ranges::all_of(decision.curves, is_calibration_curve)) {
    return "the calibrator is not sound";
  }
  const std::size_t calibrated = decision.slopes.size() + decision.curves.size();
  const bool both = !decision.slopes.empty() && !decision.curves.empty();
  if (calibrated > 0 && (both || calibrated != output_count || !gives_probabilities)) {
    return "the calibrator does not suit the outputs";
  }
  if (decision.threshold && (!std::isfinite(*decision.threshold) || !gives_probabilities || output_count != 1)) {
    return "the threshold does not suit the outputs";
  }
  if (const std::optional<Interval>& interval = decision.interval) {
    if (!is_sound(interval->margin) || !(interval->floor <= 0) || !(interval->coverage > 0 && interval->coverage < 1)) {
      return "the interval is not sound";
    }
    if (gives_probabilities) return "the interval does not suit the outputs";
  }
  return {};
}

}  // namespace trainer
