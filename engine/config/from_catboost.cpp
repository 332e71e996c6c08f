// CatBoost has names of its own (foreign.cpp lists them), and writes a loss with its parameters: "Quantile:alpha=0.9".
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/config/converter.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr auto kCatboostLosses = std::to_array<Renaming>({{"RMSE", "regression"},
                                                          {"MAE", "regression_l1"},
                                                          {"Quantile", "quantile"},
                                                          {"MAPE", "mape"},
                                                          {"Huber", "huber"},
                                                          {"FairLoss", "fair"},
                                                          {"Poisson", "poisson"},
                                                          {"Tweedie", "tweedie"},
                                                          {"Logloss", "binary"},
                                                          {"CrossEntropy", "cross_entropy"},
                                                          {"MultiClass", "multiclass"},
                                                          {"MultiClassOneVsAll", "multiclassova"},
                                                          {"MultiRMSE", "regression"},
                                                          {"MultiLogloss", "binary"},
                                                          {"MultiCrossEntropy", "cross_entropy"},
                                                          {"SurvivalAft", "aft"},
                                                          {"LambdaMart", "lambdarank"}});
// The others differ from ours only in letter case.
constexpr auto kCatboostMetrics = std::to_array<Renaming>({{"Logloss", "binary_logloss"},
                                                           {"CrossEntropy", "cross_entropy"},
                                                           {"MultiClass", "multi_logloss"},
                                                           {"MultiClassOneVsAll", "multi_logloss"},
                                                           {"MultiRMSE", "l2"},
                                                           {"MultiLogloss", "binary_logloss"},
                                                           {"MultiCrossEntropy", "cross_entropy"},
                                                           {"SurvivalAft", "aft"},
                                                           {"PRAUC", "average_precision"},
                                                           {"BalancedAccuracy", "balanced_accuracy"},
                                                           {"BrierScore", "brier"},
                                                           {"FairLoss", "fair"}});
constexpr auto kCatboostLossOptions = std::to_array<Renaming>({{"alpha", "train.alpha"},
                                                               {"delta", "train.alpha"},
                                                               {"dist", "train.aft_loss_distribution"},
                                                               {"scale", "train.aft_loss_distribution_scale"},
                                                               {"smoothness", "train.fair_c"},
                                                               {"variance_power", "train.tweedie_variance_power"}});

// Empty if there is none.
std::string_view renamed(std::span<const Renaming> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Renaming::first);
  return found == table.end() ? "" : found->second;
}

// Carries the parameters after the colon, and returns the name with any `top` as "@N".
std::string carry_options(Converter& converter, const Value& setting) {
  const std::size_t colon = std::min(setting.text.find(':'), setting.text.size());
  const std::string name = setting.text.substr(0, colon);
  std::string top;
  for (const std::string& option : split(setting.text.substr(std::min(colon + 1, setting.text.size())), ';')) {
    const std::size_t equals = std::min(option.find('='), option.size());
    const Value value{.kind = Value::Kind::kArgument,
                      .text = lower_case(option.substr(std::min(equals + 1, option.size()))),
                      .name = option.substr(0, equals),
                      .origin = setting.origin};
    const std::string_view key = renamed(kCatboostLossOptions, value.name);
    if (value.name == "top") {
      top = "@" + value.text;
    } else if (key.empty() || (value.name == "delta") != (name == "Huber")) {
      converter.lose(value, "no parameter of " + toml_key(name) + " stands for it");
    } else {
      converter.carry(key, value);
    }
  }
  return name + top;
}

void carry_loss_and_metrics(Converter& converter) {
  if (const auto loss = converter.take("loss_function objective")) {
    const std::string name = carry_options(converter, *loss);
    const std::string_view ours = renamed(kCatboostLosses, name);
    converter.carry("train.objective", with_value(*loss, text_value(ours.empty() ? name : std::string(ours))));
    if (name == "Quantile") converter.assume("train.alpha", "0.5");
    if (has_word("MultiRMSE MultiLogloss MultiCrossEntropy", name))
      converter.assume("train.multi_strategy", "multi_output_tree");
  }
  Value metrics{.kind = Value::Kind::kList};
  for (const char* names : {"eval_metric", "custom_metric custom_loss"}) {
    const std::optional<Value> setting = converter.take(names);
    if (!setting) continue;
    // Early stopping watches the first, which there is the loss unless eval_metric names another.
    if (metrics.items.empty() && setting->name != "eval_metric" && converter.config().has("train.objective")) {
      metrics.items.push_back(text_value(converter.config().train.objective));
    }
    metrics = with_value(*setting, metrics);
    for (const Value& metric : setting->is_text() ? std::vector{*setting} : setting->items) {
      const std::string name = carry_options(converter, metric);
      const std::string_view ours = renamed(kCatboostMetrics, name);
      metrics.items.push_back(text_value(ours.empty() ? lower_case(name) : std::string(ours)));
    }
  }
  if (!metrics.items.empty()) converter.carry("train.metric", metrics);
}

void carry_classes(Converter& converter) {
  const auto class_name = [](const Value& name) { return name.is_text() ? name.text : to_toml(name); };
  if (const auto rule = converter.take("auto_class_weights"); rule && rule->text == "Balanced") {
    converter.carry("train.class_weight", with_value(*rule, text_value("balanced")));
  } else if (rule && rule->text != "None") {
    converter.lose(*rule, "class_weight takes \"balanced\", or a weight for each class");
  }
  const std::vector<Value> names = converter.take("class_names").value_or(Value()).items;
  if (names.size() == 2) converter.carry("data.positive", with_value(names[1], text_value(class_name(names[1]))));
  if (std::optional<Value> weights = converter.take("class_weights")) {
    for (std::size_t place = 0; weights->kind == Value::Kind::kList && place < weights->items.size(); ++place) {
      weights->items[place].name = place < names.size() ? class_name(names[place]) : std::to_string(place);
    }
    if (weights->kind == Value::Kind::kList) weights->kind = Value::Kind::kTable;
    converter.carry("train.class_weight", *weights);
  }
}

void carry_named_columns(Converter& converter) {
  for (const auto& [name, key] : {Renaming{"cat_features", "data.categorical"},
                                  {"text_features", "data.text"},
                                  {"ignored_features", "data.ignore"}}) {
    const std::optional<Value> columns = converter.take(name);
    if (!columns) continue;
    if (std::ranges::any_of(listed_items(*columns), &Value::is_number)) {
      converter.lose(*columns, "its places depend on the label's; name the columns in " + std::string(key));
    } else {
      converter.carry(key, *columns);
    }
  }
}

}  // namespace

void convert_catboost(Converter& converter) {
  carry_loss_and_metrics(converter);
  carry_classes(converter);
  carry_named_columns(converter);
  if (const auto borders = converter.take("border_count max_bin")) {
    converter.carry("train.max_bin", with_value(*borders, real_value(number_in(*borders) + 1)));
  }
  converter.carry_each("rsm colsample_bylevel", "train.feature_fraction_bynode");
  const std::optional<Value> policy = converter.take("grow_policy");
  const bool best_first = policy && policy->text == "Lossguide";
  // With the other policies CatBoost does not read it.
  if (!best_first) converter.pass_over("max_leaves num_leaves");
  if (const auto bootstrap = converter.take("bootstrap_type");
      bootstrap && !has_word("No Bernoulli", bootstrap->text)) {
    converter.lose(*bootstrap, "rows are drawn uniformly, by bagging_fraction");
  }
  if (const auto fraction = converter.take("eval_fraction"); fraction && number_in(*fraction) != 0) {
    converter.carry("data.valid_fraction", *fraction);
  }
  converter.lose_unless("boosting_type", "\"Plain\"", "boosting is plain");
  converter.pass_over("task_type name");
  const std::optional<Value> keep_best = converter.take("use_best_model");
  converter.carry_rest();

  converter.assume("train.num_iterations", "1000");
  converter.assume("train.learning_rate", "0.03");
  converter.assume("train.grow_policy", best_first ? "lossguide" : "depthwise");
  converter.assume("train.max_depth", "6");
  converter.assume("train.lambda_l2", "3");
  converter.assume("train.min_data_in_leaf", "1");
  if (best_first) converter.assume("train.num_leaves", "31");
  converter.assume_full_trees_and_fresh_bags();
  if (keep_best && keep_best->whole != 0) {
    converter.assume("train.early_stopping_round", std::to_string(converter.config().train.num_iterations));
  }
}

}  // namespace trainer
