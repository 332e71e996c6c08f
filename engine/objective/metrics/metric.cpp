#include "engine/objective/metrics/metric.h"

#include <array>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/objective/metrics/dcg.h"
#include "shaders/common/losses.h"

namespace trainer {
namespace {

using enum LabelRange;
using enum Better;

constexpr auto kMetricTypes = std::to_array<MetricType>({
    {"l2", "mean_squared_error mse regression regression_l2", "", kMetricL2},
    {"rmse", "root_mean_squared_error l2_root", "", kMetricRmse},
    {"l1", "mean_absolute_error mae regression_l1", "", kMetricL1},
    {"r2", "", "", kMetricR2, kAny, kHigher},
    {"quantile", "", "alpha", kMetricQuantile},
    {"huber", "", "alpha", kMetricHuber},
    {"fair", "", "fair_c", kMetricFair},
    {"mape", "mean_absolute_percentage_error", "", kMetricMape},
    {"smape", "", "", kMetricSmape},
    {"wape", "", "", kMetricWape},
    {"rmsle", "", "", kMetricRmsle, kNotNegative},
    {"bias", "", "", kMetricBias, kAny, kNearerZero},
    {"coverage", "", "", kMetricCoverage, kAny, kHigher, Judges::kIntervals},
    {"interval_width", "", "", kMetricIntervalWidth, kAny, kLower, Judges::kIntervals},
    {"poisson", "", "", kMetricPoisson, kNotNegative},
    {"poisson_deviance", "", "", kMetricPoissonDeviance, kNotNegative},
    {"gamma", "", "", kMetricGamma, kPositive},
    {"gamma_deviance", "gamma-deviance", "", kMetricGammaDeviance, kPositive},
    {"tweedie", "", "tweedie_variance_power", kMetricTweedie, kNotNegative},
    {"binary_logloss", "binary logloss", "", kMetricLogloss, kProbability, kLower, Judges::kProbability},
    {"cross_entropy", "xentropy", "", kMetricLogloss, kProbability, kLower, Judges::kProbability},
    {"binary_error", "error", "", kMetricBinaryError, kClass, kLower, Judges::kProbability},
    {"auc", "", "", kMetricAuc, kClass, kHigher},
    {"average_precision", "", "", kMetricAveragePrecision, kClass, kHigher},
    {"ks", "", "", kMetricKs, kClass, kHigher},
    {"gini", "", "", kMetricGini, kAny, kHigher},
    {"recall@fpr", "", "", kMetricRecallAtFpr, kClass, kHigher},
    {"precision@top", "", "", kMetricPrecisionAtTop, kClass, kHigher},
    {"lift@top", "", "", kMetricLiftAtTop, kClass, kHigher},
    {"accuracy", "", "", kMetricAccuracy, kClass, kHigher, Judges::kClasses},
    {"balanced_accuracy", "", "", kMetricBalancedAccuracy, kClass, kHigher, Judges::kClasses},
    {"precision", "", "", kMetricPrecision, kClass, kHigher, Judges::kClasses},
    {"recall", "", "", kMetricRecall, kClass, kHigher, Judges::kClasses},
    {"f1", "", "", kMetricF1, kClass, kHigher, Judges::kClasses},
    {"mcc", "", "", kMetricMcc, kClass, kHigher, Judges::kClasses},
    {"brier", "", "", kMetricBrier, kNotNegative, kLower, Judges::kClasses},
    {"ece", "", "", kMetricEce, kNotNegative, kLower, Judges::kClasses},
    {"multi_logloss", "multiclass softmax multiclassova multiclass_ova ova ovr mlogloss", "", kMetricMultiLogloss,
     kClass, kLower, Judges::kSeveralClasses},
    {"multi_error", "merror", "", kMetricMultiError, kClass, kLower, Judges::kSeveralClasses},
    {"cox", "cox-nloglik", "", kMetricCox, kAny, kLower, Judges::kSurvival},
    {"aft", "aft-nloglik", "aft_loss_distribution aft_loss_distribution_scale", kMetricAft, kAny, kLower,
     Judges::kSurvival},
    {"concordance", "c_index", "", kMetricConcordance, kAny, kHigher, Judges::kSurvival},
    {"ndcg", "lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart", "eval_at label_gain", kMetricNdcg,
     kRelevance, kHigher, Judges::kQueries},
    {"map", "mean_average_precision", "eval_at", kMetricMap, kRelevance, kHigher, Judges::kQueries},
});

// Names from scikit-learn, XGBoost and CatBoost. They are suggested, not accepted: some are defined a little otherwise.
struct OtherNames {
  std::string_view name;
  std::string_view aliases;
};

constexpr auto kOtherNames = std::to_array<OtherNames>({
    {"average_precision", "aucpr auc_pr auprc prauc pr_auc ap average_precision_score"},
    {"auc", "roc_auc rocauc auroc auc_roc roc roc_auc_score"},
    {"binary_logloss", "log_loss neg_log_loss crossentropy binary_crossentropy"},
    {"f1", "f1_score f1_macro macro_f1 fscore f_score f_measure totalf1 f"},
    {"accuracy", "acc accuracy_score"},
    {"balanced_accuracy", "bacc balanced_accuracy_score"},
    {"precision", "ppv precision_score precision_macro"},
    {"recall", "tpr sensitivity recall_score recall_macro"},
    {"mcc", "matthews matthews_corrcoef"},
    {"brier", "brierscore brier_score brier_score_loss neg_brier_score"},
    {"ece", "calibration calibration_error expected_calibration_error"},
    {"gini", "normalizedgini normalized_gini"},
    {"recall@fpr=0.01", "tpr@fpr recall_at_fpr fpr"},
    {"precision@top=0.05", "precision_at_k precisionat pre"},
    {"lift@top=0.1", "lift"},
    {"l2", "neg_mean_squared_error"},
    {"rmse", "neg_root_mean_squared_error"},
    {"l1", "neg_mean_absolute_error"},
    {"r2", "r2_score r_squared rsquared"},
    {"rmsle", "msle root_mean_squared_log_error mean_squared_log_error"},
    {"wape", "wmape"},
    {"quantile", "pinball mean_pinball_loss multiquantile"},
    {"poisson", "poisson-nloglik"},
    {"gamma", "gamma-nloglik"},
    {"tweedie", "tweedie-nloglik"},
    {"huber", "mphe"},
});

// Keeps query_term's products within 63 bits.
constexpr u32 kLastPlace = 100000;

template <typename Entry>
const Entry* find_without_argument(std::span<const Entry> table, std::string_view name) {
  const std::string stem = lower_case(name.substr(0, name.find('=')));
  const bool has_at = stem.find('@') != std::string::npos;
  const Entry* entry = has_at ? find_by_name_or_alias(table, stem) : nullptr;
  return entry != nullptr ? entry : find_by_name_or_alias(table, lower_case(name.substr(0, name.find('@'))));
}

bool is_by_query(const MetricType& type) { return type.judges == Judges::kQueries; }

double parse_share(const std::string& name, const MetricType& type) {
  const char* end = name.data() + name.size();
  const char* first = name.data() + std::min(name.size(), type.name.size() + 1);
  double share = 0;
  if (std::from_chars(first, end, share).ptr != end || !(share > 0 && share <= 1)) {
    fail(Fault::kUsage, "metric {} needs a share above 0 and at most 1, as in {}=0.01 for 1%", name, type.name);
  }
  return share;
}

u32 parse_place(const std::string& name, const MetricType& type) {
  if (!is_by_query(type)) {
    fail(Fault::kUsage,
         "metric {} has an @, which only ndcg and map take, and recall@fpr=0.01, precision@top=0.05 and lift@top=0.1",
         name);
  }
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
  if (type.name.find('@') != std::string::npos) {
    metric.parameter = parse_share(name, type);
  } else if (name.find('@') != std::string::npos) {
    metric.at = parse_place(name, type);
  }
  if (has_word(type.parameters, "alpha")) metric.parameter = params.alpha;
  if (has_word(type.parameters, "fair_c")) metric.parameter = params.fair_c;
  if (has_word(type.parameters, "tweedie_variance_power")) metric.parameter = params.tweedie_variance_power;
  if (type.code == kMetricAft) metric.parameter = params.aft_loss_distribution_scale;
  metric.distribution = params.aft_loss_distribution;
  if (has_word(type.parameters, "label_gain")) metric.label_gain = gains_or_default(params.label_gain);
  metric.of_several_quantiles = params.quantiles.size() > 1;
  // The others' values in double precision are not the same on every machine.
  if (metric.of_several_quantiles && type.code < kFirstHostMetric &&
      (type.code > kMetricMape || type.code == kMetricFair)) {
    fail(Fault::kUsage, "metric {} cannot judge several quantiles; use one such as quantile, coverage, l1 or rmse",
         name);
  }
  if (type.code == kMetricQuantile && params.alpha >= 1) {
    fail(Fault::kUsage, "alpha is {}; metric quantile needs a number between 0 and 1", params.alpha);
  }
  return metric;
}

}  // namespace

u32 Metric::code() const { return type->code == kMetricTweedie && parameter == 1 ? kMetricPoisson : type->code; }

std::span<const MetricType> metric_types() { return kMetricTypes; }

const MetricType* find_metric_type(std::string_view name) { return find_without_argument(metric_types(), name); }

bool is_no_metric(std::string_view name) { return has_word("none na null", lower_case(name)); }

std::string_view metric_meant_by(std::string_view name) {
  const OtherNames* entry = find_without_argument<OtherNames>(kOtherNames, name);
  return entry == nullptr ? "" : entry->name;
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
    if (is_no_metric(name)) continue;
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
  for (Metric& metric : metrics) metric.scores_risk = objective.name == "cox";
  return metrics;
}

void check_metric(const Metric& metric, const Objective& objective, bool has_groups) {
  const Judges judges = metric.type->judges;
  const bool several = objective.task == Task::kMulticlass;
  if (several && judges != Judges::kSeveralClasses && judges != Judges::kClasses) {
    fail(Fault::kUsage,
         "metric {} judges one score a row, but objective {} has one for each class; use multi_logloss, multi_error, "
         "accuracy or f1",
         metric.name, objective.name);
  }
  const auto require = [&](Judges kind, bool holds, std::string_view needed) {
    if (judges != kind || holds) return;
    fail(Fault::kUsage, "metric {} needs a {} objective, not {}; use a metric such as {}", metric.name, needed,
         objective.name, objective.metric);
  };
  require(Judges::kSeveralClasses, several, "multiclass");
  require(Judges::kProbability, objective.task == Task::kBinary, "binary or cross_entropy");
  require(Judges::kClasses, several || objective.task == Task::kBinary, "binary or multiclass");
  require(Judges::kSurvival, objective.task == Task::kSurvival, "cox or aft");
  if (objective.task == Task::kSurvival && metric.type->name != objective.metric &&
      metric.code() != kMetricConcordance) {
    fail(Fault::kUsage, "metric {} cannot judge the censored times of objective {}; use {} or concordance", metric.name,
         objective.name, objective.metric);
  }
  require(Judges::kIntervals, objective.task == Task::kRegression, "regression");
  if (is_by_query(*metric.type) && !has_groups) {
    fail(Fault::kUsage, "metric {} ranks rows within queries; name their column in data.group", metric.name);
  }
}

void check_metric_labels(const Metric& metric, std::span<const double> labels, const std::string& place) {
  check_labels(metric.type->labels, labels, place, "metric " + metric.name);
  if (metric.code() == kMetricNdcg) check_gains(metric.label_gain, labels, place);
}

}  // namespace trainer
