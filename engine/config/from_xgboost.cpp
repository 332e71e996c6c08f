// XGBoost's names are mostly aliases in [train], but its defaults differ, and a few names mean something else.
#include <algorithm>
#include <cmath>

#include "engine/config/converter.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

// XGBoost stops early on its last metric, and we on the first.
void carry_xgboost_metrics(Converter& converter) {
  const std::optional<Value> setting = converter.take("eval_metric");
  if (!setting) return;
  Value metrics{.kind = Value::Kind::kList, .items = listed_items(*setting)};
  std::ranges::reverse(metrics.items);
  for (Value& metric : metrics.items) {
    if (metric.text == "aucpr") metric.text = "average_precision";
    if (metric.text.ends_with("-nloglik") || metric.text.starts_with("tweedie-nloglik@")) {
      metric.text.erase(metric.text.find('-'));
    }
  }
  converter.carry("train.metric", with_value(*setting, metrics));
}

// A setting whose value says "none" there, and would be refused or mean something else here.
void carry_unless(Converter& converter, std::string_view name, std::string_view nothing, std::string_view key) {
  const std::optional<Value> setting = converter.take(name);
  if (setting && !has_word(nothing, setting->is_text() ? setting->text : to_toml(*setting)) &&
      !(setting->is_text() && setting->text.empty())) {
    converter.carry(key, *setting);
  }
}

void assume_xgboost_defaults(Converter& converter) {
  converter.assume("train.grow_policy", "depthwise");
  converter.assume("train.max_depth", "6");
  converter.assume("train.learning_rate", "0.3");
  converter.assume("train.lambda_l2", "1");
  converter.assume("train.min_sum_hessian_in_leaf", "1");
  converter.assume("train.min_data_in_leaf", "0");
  converter.assume("train.max_bin", "256");
  converter.assume_full_trees_and_fresh_bags();
  const TrainParams& train = converter.config().train;
  // Since XGBoost 3.3, a rate is enough to drop trees.
  if (converter.config().has("train.drop_rate")) converter.assume("train.boosting", "dart");
  if (train.boosting != Boosting::kDart) return;
  converter.assume("train.xgboost_dart_mode", "true");
  converter.assume("train.uniform_drop", "true");
  converter.assume("train.drop_rate", "0");
  converter.assume("train.skip_drop", "0");
  converter.assume("train.max_drop", "0");
}

}  // namespace

void convert_xgboost(Converter& converter) {
  converter.carry_each("alpha reg_alpha", "train.lambda_l1");
  converter.carry_each("data", "data.train");
  converter.carry_each("eval[test] eval[valid]", "data.valid");
  carry_xgboost_metrics(converter);
  carry_unless(converter, "max_leaves", "0", "train.num_leaves");
  carry_unless(converter, "num_class", "0", "train.num_class");
  carry_unless(converter, "missing", "NaN nan", "data.missing");
  carry_unless(converter, "monotone_constraints", "()", "train.monotone_constraints");
  carry_unless(converter, "interaction_constraints", "[]", "train.interaction_constraints");
  carry_unless(converter, "rate_drop", "0", "train.drop_rate");
  carry_unless(converter, "skip_drop", "0", "train.skip_drop");
  if (const auto method = converter.take("tree_method"); method && !has_word("hist gpu_hist auto", method->text)) {
    converter.lose(*method, "trees are always grown from histograms");
  }
  converter.lose_unless("process_type", "\"default\"", "use input_model to continue a model on new data");
  converter.lose_unless("sample_type", "\"uniform\"", "see uniform_drop");
  converter.lose_unless("normalize_type", "\"tree\"", "see xgboost_dart_mode");
  converter.lose_unless("one_drop", "false", "a round may drop nothing");
  converter.lose_unless("num_target", "1", "list the labels in data.label");
  converter.pass_over(
      "device gpu_id predictor validate_parameters enable_categorical use_label_encoder callbacks feature_types "
      "disable_default_eval_metric seed_per_iteration fail_on_invalid_gpu_id use_rmm use_cuda_async_pool updater "
      "updater_seq specified_updater refresh_leaf sketch_ratio sketch_eps sparse_threshold cache_opt debug_synchronize "
      "max_cached_hist_node extmem_single_page num_feature num_trees size_leaf_vector dsplit boost_from_average "
      "model_out save_period task test:data eval_train");
  converter.carry_rest();
  assume_xgboost_defaults(converter);
}

}  // namespace trainer
