// [train] has LightGBM's names and defaults already. What is left to convert is where its files and columns are.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/config/converter.h"
#include "engine/config/foreign.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

constexpr std::string_view kByName = "name:";

// Removes the setting that has this name of LightGBM's, or any alias of it.
std::optional<Value> take_lightgbms(Converter& converter, std::string_view name) {
  return converter.take(find_foreign_key(name)->names);
}

// LightGBM counts columns from 0, and passes over the label's in every key but the label's own.
class LightgbmColumns {
 public:
  explicit LightgbmColumns(Converter& converter) : converter_(converter) {
    std::optional<Value> label = take_lightgbms(converter, "label_column");
    if (!label && !converter.from_json()) label = whole_value(0);
    if (label) carry_columns("data.label", *label, false);
    label_place_ = label ? number_in(*label) : std::nan("");
  }

  // Returns whether it was given.
  bool carry(std::string_view name, std::string_view key, bool is_list) {
    const std::optional<Value> setting = take_lightgbms(converter_, name);
    if (!setting || setting->text == "auto") return false;
    carry_columns(key, *setting, is_list);
    return true;
  }

 private:
  void carry_columns(std::string_view key, Value setting, bool is_list) {
    const bool by_name = setting.text.starts_with(kByName);
    if (by_name) setting.text.erase(0, kByName.size());
    Value columns{.kind = Value::Kind::kList};
    for (const Value& item : listed_items(setting)) {
      const double place = by_name || item.kind == Value::Kind::kText ? std::nan("") : number_in(item);
      if (std::isnan(place)) {
        columns.items.push_back(text_value(item.text));
      } else if (std::isnan(label_place_)) {
        return converter_.lose(setting, fmt::format("its places depend on the label's; name the columns in {}", key));
      } else {
        columns.items.push_back(text_value(fmt::format("#{}", place + (place >= label_place_ ? 2 : 1))));
      }
    }
    converter_.carry(key, with_value(setting, is_list || columns.items.size() != 1 ? columns : columns.items[0]));
  }

  Converter& converter_;
  double label_place_ = HUGE_VAL;  // NaN if it goes by name
};

void carry_files(Converter& converter) {
  if (const auto train = take_lightgbms(converter, "data")) converter.carry("data.train", *train);
  if (const auto valid = take_lightgbms(converter, "valid")) {
    Value sets{.kind = Value::Kind::kTable};
    for (const Value& path : listed_items(*valid)) {
      sets.items.push_back(named(sets.items.empty() ? "valid" : fmt::format("valid_{}", sets.items.size() + 1), path));
    }
    converter.carry("data.valid", with_value(*valid, sets));
  }
  if (const auto header = take_lightgbms(converter, "header")) converter.carry("data.header", *header);
  if (const auto every = take_lightgbms(converter, "snapshot_freq"); every && number_in(*every) > 0) {
    converter.carry("output.checkpoint_every", *every);
  }
  if (const auto model = converter.take("input_model model_input model_in")) {
    converter.lose(*model, "trainer import it, and name the result in train.input_model");
  }
}

}  // namespace

void convert_lightgbm(Converter& converter) {
  carry_files(converter);
  LightgbmColumns columns(converter);
  const bool has_weight = columns.carry("weight_column", "data.weight", false);
  const bool has_group = columns.carry("group_column", "data.group", false);
  const bool ignores = columns.carry("ignore_column", "data.ignore", true);
  columns.carry("categorical_feature", "data.categorical", true);
  for (const char* names : {"monotone_constraints mc monotone_constraint monotonic_cst", "interaction_constraints"}) {
    if (const auto constraints = has_weight || has_group || ignores ? converter.take(names) : std::nullopt) {
      converter.lose(*constraints, "its places count columns that are no features here; give it by name");
    }
  }
  for (const char* name :
       {"output_model", "device_type", "gpu_device_id", "save_binary", "tree_learner", "num_machines",
        "is_provide_training_metric", "deterministic", "convert_model", "output_result", "pred_early_stop"}) {
    converter.pass_over(find_foreign_key(name)->names);
  }
  converter.carry_rest();
  // Its scikit-learn classes choose the objective as we do.
  if (!converter.from_json()) converter.assume("train.objective", "regression");
}

}  // namespace trainer
