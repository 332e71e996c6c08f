#include "engine/config/conversion.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/base/error.h"
#include "engine/config/converter.h"
#include "engine/config/foreign.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

constexpr std::array<std::string_view, 3> kToolNames = {"LightGBM", "XGBoost", "CatBoost"};

// The names that one tool has and neither of the others. LightGBM takes most of XGBoost's as aliases.
constexpr std::string_view kOnlyLightgbm =
    "num_iterations num_leaf boosting metric metrics feature_fraction feature_fraction_bynode bagging_fraction "
    "bagging_freq subsample_freq lambda_l1 lambda_l2 min_sum_hessian_in_leaf min_gain_to_split min_split_gain "
    "subsample_for_bin is_unbalance categorical_feature label_column valid_data output_model extra_trees path_smooth "
    "linear_tree force_col_wise force_row_wise early_stopping_round num_threads";
constexpr std::string_view kOnlyXgboost =
    "gamma min_split_loss booster tree_method enable_categorical base_score num_parallel_tree learner_train_param "
    "sampling_method validate_parameters eval[test] updater predictor";
// These speak for a tool only if nothing else does.
constexpr std::string_view kUsualInLightgbm = "num_leaves boosting_type min_data_in_leaf min_child_samples task";

std::optional<Tool> tool_of_loss(const std::string& loss) {
  if (loss.empty()) return std::nullopt;
  if (std::isupper(static_cast<unsigned char>(loss[0])) != 0) return Tool::kCatboost;
  return loss.find(':') != std::string::npos ? Tool::kXgboost : Tool::kLightgbm;
}

std::optional<Tool> guess_tool(const Value& table) {
  const auto has_any = [&](std::string_view names) {
    return std::ranges::any_of(table.items, [&](const Value& setting) { return has_word(names, setting.name); });
  };
  const auto is_catboosts = [](const Value& setting) { return find_catboost_key(setting.name) != nullptr; };
  if (const Value* objective = table.find("objective")) {
    if (const auto tool = tool_of_loss(objective->text)) return tool;
  }
  if (has_any(kOnlyLightgbm)) return Tool::kLightgbm;
  if (has_any(kOnlyXgboost)) return Tool::kXgboost;
  if (std::ranges::any_of(table.items, is_catboosts)) return Tool::kCatboost;
  if (const Value* metric = table.find("eval_metric"); metric != nullptr && metric->is_text()) {
    return tool_of_loss(metric->text) == Tool::kCatboost ? Tool::kCatboost : Tool::kXgboost;
  }
  if (has_any(kUsualInLightgbm)) return Tool::kLightgbm;
  if (has_any("eta eval_metric max_leaves")) return Tool::kXgboost;
  return std::nullopt;
}

// Users' text cannot leave the comment.
std::string comment(std::string_view line) {
  std::string text = "# ";
  for (const char letter : line) text += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? ' ' : letter;
  return text + '\n';
}

}  // namespace

Conversion convert_parameters(const ParameterFile& file, std::optional<Tool> tool) {
  if (!tool) tool = guess_tool(file.table);
  if (!tool && file.is_json) {
    fail(Fault::kUsage,
         "{}: more than one tool has all of these names, and their defaults differ; add --tool lightgbm, xgboost or "
         "catboost",
         file.table.items.front().origin);
  }
  Converter converter(file, tool.value_or(Tool::kLightgbm));
  if (tool == Tool::kXgboost) {
    convert_xgboost(converter);
  } else if (tool == Tool::kCatboost) {
    convert_catboost(converter);
  } else {
    convert_lightgbm(converter);
  }
  return converter.finish();
}

std::string write_conversion(const Conversion& conversion) {
  const Config& config = conversion.config;
  const std::string_view tool = kToolNames.at(static_cast<std::size_t>(conversion.tool));
  std::string text = comment(fmt::format("From {}'s parameters, with its defaults where ours differ.", tool));
  if (conversion.tool == Tool::kCatboost) text += comment("Trees are grown level by level, but are not symmetric.");
  if (config.data.train.empty() || config.data.label.empty()) {
    text += comment("To do: name the table in data.train and the column to predict in data.label.");
  }
  for (const std::string& line : conversion.lost) text += comment(line);
  if (!conversion.needless.empty()) text += comment("Not needed here: " + join_words(conversion.needless, "and") + ".");
  return text + '\n' + write_config(config, "");
}

}  // namespace trainer
