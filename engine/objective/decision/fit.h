// Fits what [decision] asks for to held-out rows. The result goes into the model file, so all of this uses only
// + - * / and sqrt in a fixed order.
#pragma once

#include <string>

#include "engine/model/decision.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {

// `held_out` are rows that the trees were not grown on, never those of a test set; their own `decision` is ignored.
// `place` names them in messages, as "the set valid". Rows that cannot meet the options are a kData fault.
// The options must suit the objective: see check_decision.
Decision fit_decision(const DecisionOptions& options, ScoredRows held_out, const std::string& place);

// For each fold, the decision that the other folds' rows give.
std::vector<Decision> cross_fit_decisions(const DecisionOptions& options, std::span<const ScoredRows> folds);

// A kUsage fault if the objective's predictions cannot be calibrated, cut or bounded as params.decision asks, or if
// one of the metrics needs intervals that nothing asks for.
void check_decision(const TrainParams& params, const Objective& objective, std::span<const Metric> metrics);

// The parts of fit_decision. The last two go by the calibrator in rows.decision.
Decision fit_calibrator(Calibration method, const ScoredRows& rows, const std::string& place);
double fit_threshold(const ThresholdRule& rule, const ScoredRows& rows, const std::string& place);
Interval fit_interval(double coverage, const ScoredRows& rows, const std::string& place);

}  // namespace trainer
