#include "engine/objective/metrics/metric.h"

#include <array>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/words.h"
#include "engine/objective/metrics/dcg.h"
#include "shaders/common/losses.h"

namespace trainer {
namespace {

using enum LabelRange;

constexpr auto kMetricTypes = std::to_array<MetricType>({
    {"l2", "mean_squared_error mse regression regression_l2", "", kMetricL2},
    {"rmse", "root_mean_squared_error l2_root", "", kMetricRmse},
    {"l1", "mean_absolute_error mae regression_l1", "", kMetricL1},
    {"r2", "", "", kMetricR2, kAny, true},
    {"quantile", "", "alpha", kMetricQuantile},
    {"huber", "", "alpha", kMetricHuber},
    {"fair", "", "fair_c", kMetricFair},
    {"mape", "mean_absolute_percentage_error", "", kMetricMape},
    {"poisson", "", "", kMetricPoisson, kNotNegative},
    {"poisson_deviance", "", "", kMetricPoissonDeviance, kNotNegative},
    {"gamma", "", "", kMetricGamma, kPositive},
    {"gamma_deviance", "gamma-deviance", "", kMetricGammaDeviance, kPositive},
    {"tweedie", "", "tweedie_variance_power", kMetricTweedie, kNotNegative},
    {"binary_logloss", "binary logloss", "", kMetricLogloss, kProbability},
    {"cross_entropy", "xentropy", "", kMetricLogloss, kProbability},
    {"binary_error", "error", "", kMetricBinaryError, kClass},
    {"auc", "", "", kMetricAuc, kClass, true},
    {"average_precision", "", "", kMetricAveragePrecision, kClass, true},
    {"multi_logloss", "multiclass softmax multiclassova multiclass_ova ova ovr mlogloss", "", kMetricMultiLogloss,
     kClass},
    {"multi_error", "merror", "", kMetricMultiError, kClass},
    {"ndcg", "lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart", "eval_at label_gain", kMetricNdcg,
     kRelevance, true},
    {"map", "mean_average_precision", "eval_at", kMetricMap, kRelevance, true},
});

// Keeps query_term's products within 63 bits.
constexpr u32 kLastPlace = 100000;

bool is_by_query(const MetricType& type) { return type.code >= kMetricNdcg; }

u32 parse_place(const std::string& name, const MetricType& type) {
  if (!is_by_query(type)) fail(Fault::kUsage, "metric {} has an @, which only ndcg and map take", name);
  const char* end = name.data() + name.size();
  u32 place = 0;
  const auto parsed = std::from_chars(name.data() + name.find('@') + 1, end, place);
  if (parsed.ptr != end || place < 1 || place > kLastPlace) {
    fail(Fault::kUsage, "metric {} needs a whole number from 1 to {} after the @", name, kLastPlace);
  }
  return place;
}

Metric make_metric(const std::string& name, const MetricType& type, const TrainParams& params) {
  Metric metric;
  metric.name = name;
  metric.type = &type;
  if (name.find('@') != std::string::npos) metric.at = parse_place(name, type);
  if (has_word(type.parameters, "alpha")) metric.parameter = params.alpha;
  if (has_word(type.parameters, "fair_c")) metric.parameter = params.fair_c;
  if (has_word(type.parameters, "tweedie_variance_power")) metric.parameter = params.tweedie_variance_power;
  if (has_word(type.parameters, "label_gain")) metric.label_gain = gains_or_default(params.label_gain);
  if (type.code == kMetricQuantile && params.alpha >= 1) {
    fail(Fault::kUsage, "alpha is {}; metric quantile needs a number between 0 and 1", params.alpha);
  }
  return metric;
}

}  // namespace

u32 Metric::code() const { return type->code == kMetricTweedie && parameter == 1 ? kMetricPoisson : type->code; }

std::span<const MetricType> metric_types() { return kMetricTypes; }

const MetricType* find_metric_type(std::string_view name) {
  return find_by_name_or_alias(metric_types(), name.substr(0, name.find('@')));
}

std::vector<Metric> parse_metrics(std::span<const std::string> names, const Objective& objective,
                                  const TrainParams& params) {
  const std::array own = {std::string(objective.metric)};
  std::vector<Metric> metrics;
  const auto add = [&](const std::string& name, const MetricType& type) {
    const auto same = [&](const Metric& metric) { return metric.name == name; };
    if (std::none_of(metrics.begin(), metrics.end(), same)) metrics.push_back(make_metric(name, type, params));
  };
  for (const std::string& name : names.empty() ? std::span<const std::string>(own) : names) {
    if (has_word("none None na null", name)) continue;
    const MetricType* type = find_metric_type(name);
    if (type == nullptr) {
      fail(Fault::kUsage, "metric {} is not supported; use one of {}", name, listed_names(metric_types()));
    }
    if (is_by_query(*type) && name.find('@') == std::string::npos) {
      for (const int place : params.eval_at) add(fmt::format("{}@{}", name, place), *type);
    } else {
      add(name, *type);
    }
  }
  return metrics;
}

void check_metric(const Metric& metric, const Objective& objective, bool has_groups) {
  const u32 code = metric.code();
  const bool by_class = code == kMetricMultiLogloss || code == kMetricMultiError;
  if (objective.task == Task::kMulticlass && !by_class) {
    fail(Fault::kUsage,
         "metric {} judges one score a row, but objective {} has one for each class; use multi_logloss or multi_error",
         metric.name, objective.name);
  }
  const bool needs_probability = code == kMetricLogloss || code == kMetricBinaryError;
  if ((by_class && objective.task != Task::kMulticlass) || (needs_probability && objective.task != Task::kBinary)) {
    fail(Fault::kUsage, "metric {} needs a {} objective, not {}; use a metric such as {}", metric.name,
         by_class ? "multiclass" : "binary or cross_entropy", objective.name, objective.metric);
  }
  if (is_by_query(*metric.type) && !has_groups) {
    fail(Fault::kUsage, "metric {} ranks rows within queries; name their column in data.group", metric.name);
  }
}

void check_metric_labels(const Metric& metric, std::span<const double> labels, const std::string& place) {
  check_labels(metric.type->labels, labels, place, "metric " + metric.name);
  if (metric.code() == kMetricNdcg) check_gains(metric.label_gain, labels, place);
}

}  // namespace trainer
