// Metrics by name, and their values in double precision, for final results and gates.
// The Scorers compute the same metrics each round in integers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/objective/objective.h"
#include "engine/params/train_params.h"

namespace trainer {

struct MetricType {
  std::string_view name;        // LightGBM's, where it has the metric
  std::string_view aliases;     // separated by spaces
  std::string_view parameters;  // the [train] keys that it reads, separated by spaces
  u32 code = 0;                 // in shaders/common/losses.h
  LabelRange labels = LabelRange::kAny;
  bool higher_is_better = false;
};

std::span<const MetricType> metric_types();

// By name or alias, with or without "@k"; null if there is none.
const MetricType* find_metric_type(std::string_view name);

struct Metric {
  std::string name;  // its key in reports: the config's spelling, with "@k" added where eval_at gave k
  const MetricType* type = nullptr;
  u32 at = 0;                      // ndcg and map: how many places count
  double parameter = 0;            // alpha, fair_c or tweedie_variance_power
  std::vector<double> label_gain;  // ndcg

  // type->code, except where a parameter makes it another metric.
  [[nodiscard]] u32 code() const;
  [[nodiscard]] bool higher_is_better() const { return type->higher_is_better; }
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
  std::span<const u32> group_starts;  // as in a Dataset
  std::span<const u32> groups;        // each row's group, in any order
};

// Weighted; reads no scores.
double label_variance(const ScoredRows& rows);

// NaN where the metric is undefined, such as AUC over one class or anything over no rows.
// Labels that the metric cannot take are a kData fault. The result does not depend on the thread count.
double compute_metric(const Metric& metric, const ScoredRows& rows);

}  // namespace trainer
