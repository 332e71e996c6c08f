// The metrics that are computed on the host, in every round too. They may steer early stopping, so they use only
// + - * / and sqrt in a fixed order.
#pragma once

#include <span>

#include "engine/objective/metrics/counted.h"

namespace trainer {

// The weights of one class's rows.
struct ClassTally {
  double right = 0;  // labelled and predicted so
  double labelled = 0;
  double predicted = 0;
};

// A metric from kMetricAccuracy to kMetricMcc. With `binary`, precision, recall and f1 are those of the second class;
// otherwise they are means over the classes that are labelled or predicted. 0 / 0 counts as 0, as in scikit-learn.
double decision_metric(u32 code, std::span<const ClassTally> classes, bool binary);
// The same for calling the rows of `cut` positive. `all` is the last cut.
double decision_metric(u32 code, const Cut& cut, const Cut& all);

// The positives' weight in the highest `share` of all the weight. A tie across that line counts in proportion.
double hits_in_top(std::span<const Cut> cuts, double share);

// Each row's stored interval, or else its outer quantiles. Empty if there is neither.
std::vector<Bounds> bounds_of(const ScoredRows& rows);

// Labels are times, negated where the event was not seen.
double survival_metric(const Metric& metric, const ScoredRows& rows, const Counted& counted);

double compute_host_metric(const Metric& metric, const ScoredRows& rows, const Counted& counted);

}  // namespace trainer
