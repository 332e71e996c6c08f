// Metrics by name, and their values in double precision, for final results and gates.
// The Scorers compute the same metrics each round in integers, except for the host metrics.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/model.h"
#include "engine/objective/objective.h"
#include "engine/params/train_params.h"

namespace trainer {

// The metrics that no Scorer computes. Their numbers follow those in shaders/common/losses.h.
enum HostMetric : u32 {
  kFirstHostMetric = 64,
  // Of the decisions.
  kMetricAccuracy = kFirstHostMetric,
  kMetricBalancedAccuracy,
  kMetricPrecision,
  kMetricRecall,
  kMetricF1,
  kMetricMcc,
  // Of the probabilities.
  kMetricBrier,
  kMetricEce,
  // Of the order.
  kMetricKs,
  kMetricGini,
  kMetricRecallAtFpr,
  kMetricPrecisionAtTop,
  kMetricLiftAtTop,
  // Of the errors.
  kMetricRmsle,
  kMetricWape,
  kMetricSmape,
  kMetricBias,
  // Of the intervals.
  kMetricCoverage,
  kMetricIntervalWidth,
  // Of survival.
  kMetricConcordance,
};

enum class Better : u8 { kLower, kHigher, kNearerZero };

// What a metric needs of a model's outputs.
enum class Judges : u8 { kScore, kProbability, kSeveralClasses, kClasses, kQueries, kIntervals, kSurvival };

struct MetricType {
  std::string_view name;        // LightGBM's, where it has the metric. One with an @ takes "=SHARE" after it
  std::string_view aliases;     // separated by spaces
  std::string_view parameters;  // the [train] keys that it reads, separated by spaces
  u32 code = 0;                 // in shaders/common/losses.h, or a HostMetric
  LabelRange labels = LabelRange::kAny;
  Better better = Better::kLower;
  Judges judges = Judges::kScore;
};

std::span<const MetricType> metric_types();

// By name or alias in any letter case, with or without "@k" or "=SHARE"; null if there is none.
const MetricType* find_metric_type(std::string_view name);

// Whether the name stands for no metric at all.
bool is_no_metric(std::string_view name);

// The metric that other tools call by this name, which is none of ours; empty if none is known.
std::string_view metric_meant_by(std::string_view name);

struct Metric {
  std::string name;  // its key in reports: the config's spelling, with "@k" added where eval_at gave k
  const MetricType* type = nullptr;
  u32 at = 0;                         // ndcg and map: how many places count
  double parameter = 0;               // alpha, fair_c, tweedie_variance_power, or the share in the name
  std::vector<double> label_gain;     // ndcg
  bool of_several_quantiles = false;  // which must be sorted first, as no Scorer does
  AftDistribution distribution = AftDistribution::kNormal;  // aft, whose scale is the parameter
  bool scores_risk = false;                                 // concordance: a higher score means an earlier event

  // type->code, except where a parameter makes it another metric.
  [[nodiscard]] u32 code() const;
  [[nodiscard]] bool on_host() const { return of_several_quantiles || type->code >= kFirstHostMetric; }
  // Whether each round's value needs a decision fitted to that round's scores.
  [[nodiscard]] bool reads_decision() const {
    return type->judges == Judges::kClasses || type->judges == Judges::kIntervals;
  }
  // Of two values as `compared` gives them.
  [[nodiscard]] bool higher_is_better() const { return type->better == Better::kHigher; }
  [[nodiscard]] double compared(double value) const {
    return type->better == Better::kNearerZero && value < 0 ? -value : value;
  }
};

// One metric for each name, except that `ndcg` or `map` without "@k" gives one for each of params.eval_at, and
// `none` gives none. No names give the objective's own metric. An unknown name is a kUsage fault.
std::vector<Metric> parse_metrics(std::span<const std::string> names, const Objective& objective,
                                  const TrainParams& params);

// A kUsage fault if the metric cannot judge this objective's predictions, or needs groups that the data lacks.
void check_metric(const Metric& metric, const Objective& objective, bool has_groups);

// A kData fault if the metric cannot take some label. `place` is as for check_labels.
void check_metric_labels(const Metric& metric, std::span<const double> labels, const std::string& place);

// A model's scores on some rows. Rows of weight 0 count for nothing.
struct ScoredRows {
  Transform transform = Transform::kIdentity;
  double sigmoid_slope = 1;
  u32 scores_per_row = 1;
  std::span<const double> scores;   // [row][class], raw: with any init_score, before the transform
  std::span<const double> labels;   // as in a Dataset
  std::span<const double> weights;  // optional
  // For ranking, one of these two:
  std::span<const u32> group_starts;    // as in a Dataset
  std::span<const u32> groups;          // each row's group, in any order
  std::span<const double> quantiles{};  // these two as in a Model
  Decision decision{};
  // With several labels, a metric is the mean of each one's.
  bool several_labels = false;
  std::span<const double> more_labels{};  // as in a Dataset
};

// The rows under the model's transform and decision. Groups and more labels, if there are any, are the caller's to add.
ScoredRows scored_rows(const Model& model, std::span<const double> scores, std::span<const double> labels,
                       std::span<const double> weights);

// [row][output], as Model::predict gives them.
std::vector<double> predictions_of(const ScoredRows& rows);

// Weighted; reads no scores.
double label_variance(const ScoredRows& rows);

// NaN where the metric is undefined, such as AUC over one class or anything over no rows.
// Labels that the metric cannot take are a kData fault. The result does not depend on the thread count.
double compute_metric(const Metric& metric, const ScoredRows& rows);

// The metric of the one prediction that, given to every row, would do best by it on these very rows. Reads no scores.
double constant_metric(const Metric& metric, const ScoredRows& rows);

// False where a constant is perfect by the metric, as by recall, or where the metric alone ranks no models.
bool can_beat_constant(const Metric& metric);

}  // namespace trainer
