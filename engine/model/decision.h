// What turns a model's scores into calibrated probabilities, decisions and intervals. It is fitted on held-out rows
// (engine/objective/decision/fit.h), and applied with the same digits on every machine.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/model/transform.h"

namespace trainer {

class ByteReader;
class ByteWriter;

// Straight between its knots, and flat outside them.
struct Polyline {
  std::vector<double> xs;  // strictly increasing; at least one
  std::vector<double> ys;

  [[nodiscard]] double operator()(double x) const;
};

struct Bounds {
  double lower = 0;
  double upper = 0;
};

// lower = min(prediction, max(floor, first - margin(prediction))) and upper = max(prediction, last +
// margin(prediction)). `first` and `last` are the outer quantiles of a model that has several, and otherwise the
// prediction.
struct Interval {
  double coverage = 0;  // the share of labels that it is meant to hold
  Polyline margin{};
  double floor = -std::numeric_limits<double>::infinity();  // 0 where labels are never negative

  [[nodiscard]] Bounds around(double prediction, std::span<const double> outputs) const;
};

struct Decision {
  // Platt's calibration, by output: prediction = transform(slope * raw + intercept).
  std::vector<double> slopes{};
  std::vector<double> intercepts{};
  // Isotonic calibration, by output: prediction = curve(transform(raw)). Those of several classes are then divided by
  // their sum.
  std::vector<Polyline> curves{};

  std::optional<double> threshold{};  // a prediction of at least this is the positive class
  std::optional<Interval> interval{};

  [[nodiscard]] bool calibrates() const { return !slopes.empty() || !curves.empty(); }
  [[nodiscard]] bool empty() const { return !calibrates() && !threshold && !interval; }
  // Turns one row's raw scores into predictions, in place.
  void predict(Transform transform, double sigmoid_slope, std::span<double> scores) const;
};

// The place of the quantile nearest 0.5, whose output is the prediction; 0 if there are none.
std::size_t central_quantile(std::span<const double> quantiles);

void write_decision(ByteWriter& writer, const Decision& decision);
Decision read_decision(ByteReader& reader);

// As find_flaw, for a model with this transform and this many outputs.
std::string find_decision_flaw(const Decision& decision, Transform transform, std::size_t output_count);

}  // namespace trainer
