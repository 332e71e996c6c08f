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

void check_decision(const DecisionOptions& options, const Objective& objective) {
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
