#include "engine/objective/decision/fit.h"

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"

namespace trainer {

Decision fit_decision(const DecisionOptions& options, ScoredRows held_out, const std::string& place) {
  held_out.decision = {};
  if (options.empty()) return {};
  if (options.needs_rows() &&
      !std::ranges::all_of(held_out.scores, [](double score) { return std::isfinite(score); })) {
    fail(Fault::kData, "[decision] cannot be fitted, as some scores of {} are not finite", place);
  }
  if (options.calibrate != Calibration::kOff) held_out.decision = fit_calibrator(options.calibrate, held_out, place);
  Decision decision = held_out.decision;
  if (options.threshold.kind != ThresholdRule::Kind::kUnset) {
    decision.threshold = fit_threshold(options.threshold, held_out, place);
  }
  if (options.coverage) decision.interval = fit_interval(*options.coverage, held_out, place);
  return decision;
}

std::vector<Decision> cross_fit_decisions(const DecisionOptions& options, std::span<const ScoredRows> folds) {
  std::vector<Decision> decisions(folds.size());
  for (std::size_t fold = 0; fold < folds.size() && !options.empty(); ++fold) {
    std::vector<double> scores;
    std::vector<double> labels;
    std::vector<double> weights;
    for (const ScoredRows& other : folds) {
      if (&other == &folds[fold]) continue;
      scores.insert(scores.end(), other.scores.begin(), other.scores.end());
      labels.insert(labels.end(), other.labels.begin(), other.labels.end());
      weights.insert(weights.end(), other.weights.begin(), other.weights.end());
    }
    ScoredRows rest = folds[fold];
    rest.scores = scores;
    rest.labels = labels;
    rest.weights = weights;
    decisions[fold] = fit_decision(options, rest, fmt::format("the data outside fold {}", fold + 1));
  }
  return decisions;
}

void check_decision(const TrainParams& params, const Objective& objective, std::span<const Metric> metrics) {
  const DecisionOptions& options = params.decision;
  for (const Metric& metric : metrics) {
    if (metric.type->judges != Judges::kIntervals || options.coverage || params.quantiles.size() > 1) continue;
    fail(Fault::kUsage, "metric {} needs intervals; set decision.coverage, or give objective quantile a list in alpha",
         metric.name);
  }
  const Task task = objective.task;
  if (options.calibrate != Calibration::kOff && task != Task::kBinary && task != Task::kMulticlass) {
    fail(Fault::kUsage, "decision.calibrate corrects probabilities, and objective {} predicts none; remove it",
         objective.name);
  }
  if (options.threshold.kind != ThresholdRule::Kind::kUnset && task != Task::kBinary) {
    fail(Fault::kUsage, "decision.threshold chooses between two classes, so it needs objective binary, not {}",
         objective.name);
  }
  if (options.coverage && task != Task::kRegression) {
    fail(Fault::kUsage, "decision.coverage bounds a number, so it needs a regression objective, not {}",
         objective.name);
  }
}

}  // namespace trainer
