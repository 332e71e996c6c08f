// The [train] section, checked. Names, meanings and defaults are LightGBM's unless a comment says otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace trainer {

// kGoss is LightGBM's older spelling of SampleStrategy::kGoss, and is gone once a config has been read.
enum class Boosting : std::uint8_t { kGbdt, kDart, kForest, kGoss };
enum class GrowPolicy : std::uint8_t { kLossguide, kDepthwise };
enum class AftDistribution : std::uint8_t { kNormal, kLogistic, kExtreme };
enum class MultiStrategy : std::uint8_t { kTreePerOutput, kSharedTree };
enum class SampleStrategy : std::uint8_t { kBagging, kGoss };

enum class Preset : std::uint8_t { kOff, kGood, kBest };

enum class Calibration : std::uint8_t { kOff, kIsotonic, kPlatt };

struct ThresholdRule {
  enum class Kind : std::uint8_t { kUnset, kFixed, kMinPrecision, kMinRecall, kMaxFpr, kMaximize, kCost };

  Kind kind = Kind::kUnset;
  double value = 0;      // the threshold itself, or the bound
  std::string metric{};  // kMaximize
  double cost_fp = 0;    // kCost
  double cost_fn = 0;
};

// The [decision] section.
struct DecisionOptions {
  Calibration calibrate = Calibration::kOff;
  ThresholdRule threshold{};
  std::optional<double> coverage{};

  [[nodiscard]] bool needs_rows() const {
    return calibrate != Calibration::kOff || threshold.kind > ThresholdRule::Kind::kFixed || coverage.has_value();
  }
  [[nodiscard]] bool empty() const { return !needs_rows() && threshold.kind == ThresholdRule::Kind::kUnset; }
};

struct TrainParams {
  std::string objective;            // the canonical name; empty until inferred
  std::vector<std::string> metric;  // as the config spells them; empty: the objective's own
  std::vector<int> eval_at = {1, 2, 3, 4, 5};
  Boosting boosting = Boosting::kGbdt;
  int num_iterations = 100;
  double learning_rate = 0.1;
  bool boost_from_average = true;

  int early_stopping_round = 0;
  double early_stopping_min_delta = 0;
  std::string early_stopping_set;  // empty: the first validation set
  double max_seconds = 0;          // 0: no limit
  std::string input_model;

  Preset preset = Preset::kOff;
  bool refit = false;
  int bags = 1;

  GrowPolicy grow_policy = GrowPolicy::kLossguide;
  MultiStrategy multi_strategy = MultiStrategy::kTreePerOutput;  // XGBoost's
  int num_leaves = 31;
  int max_depth = -1;  // 0 or less: no limit
  int min_data_in_leaf = 20;
  double min_sum_hessian_in_leaf = 1e-3;
  double lambda_l1 = 0;
  double lambda_l2 = 0;
  double min_gain_to_split = 0;
  std::optional<double> max_delta_step;  // unset: 10 for classification, otherwise no cap
  double path_smooth = 0;
  bool extra_trees = false;
  bool linear_tree = false;
  double linear_lambda = 0;
  // A feature's name and its direction; with an empty name, the entry's position is the feature.
  std::vector<std::pair<std::string, int>> monotone_constraints;
  // Feature names, or positions written as "#3" (from 0).
  std::vector<std::vector<std::string>> interaction_constraints;

  int max_cat_to_onehot = 4;
  int max_cat_threshold = 32;
  int min_data_per_group = 100;
  double cat_l2 = 10;
  double cat_smooth = 10;

  SampleStrategy data_sample_strategy = SampleStrategy::kBagging;
  double bagging_fraction = 1;
  double pos_bagging_fraction = 1;
  double neg_bagging_fraction = 1;
  int bagging_freq = 0;
  double top_rate = 0.2;
  double other_rate = 0.1;
  double feature_fraction = 1;
  double feature_fraction_bynode = 1;

  double drop_rate = 0.1;
  int max_drop = 50;
  double skip_drop = 0.5;
  bool uniform_drop = false;
  bool xgboost_dart_mode = false;

  bool use_quantized_grad = false;
  int num_grad_quant_bins = 4;

  int num_class = 0;  // 0: as many as the labels have
  double sigmoid = 1;
  double alpha = 0.9;
  std::vector<double> quantiles;  // ascending, if alpha was given as a list
  double fair_c = 1;
  double poisson_max_delta_step = 0.7;
  double tweedie_variance_power = 1.5;
  AftDistribution aft_loss_distribution = AftDistribution::kNormal;  // these two are XGBoost's
  double aft_loss_distribution_scale = 1;
  double scale_pos_weight = 1;
  bool is_unbalance = false;
  bool balanced_class_weight = false;                        // class_weight = "balanced"
  std::vector<std::pair<std::string, double>> class_weight;  // by class name
  int lambdarank_truncation_level = 30;
  bool lambdarank_norm = true;
  std::vector<double> label_gain;  // empty: 2^label - 1

  int max_bin = 255;
  int min_data_in_bin = 3;
  int bin_construct_sample_cnt = 200000;
  bool enable_bundle = true;

  // An unset seed is `seed`; draws also hash their purpose, so equal seeds do not correlate.
  std::int64_t seed = 0;
  std::optional<std::int64_t> data_random_seed;
  std::optional<std::int64_t> bagging_seed;
  std::optional<std::int64_t> feature_fraction_seed;
  std::optional<std::int64_t> extra_seed;
  std::optional<std::int64_t> drop_seed;
  std::optional<std::int64_t> objective_seed;

  DecisionOptions decision;  // here because metrics such as f1 depend on it, and may steer early stopping
};

}  // namespace trainer
