#include "engine/config/converter.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/config/checks.h"
#include "engine/config/field.h"
#include "engine/config/foreign.h"
#include "engine/config/words.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {
namespace {

constexpr std::size_t kLongestValue = 60;

bool spells(const Value& setting, std::string_view expected) {
  const Value value = parse_argument(setting);
  const std::string given = lower_case(value.kind == Value::Kind::kArgument ? value.text : to_toml(value));
  const std::string wanted = lower_case(expected);
  return given == wanted || '"' + given + '"' == wanted || (given == "0" && wanted == "false") ||
         (given == "1" && wanted == "true");
}

}  // namespace

Converter::Converter(const ParameterFile& file, Tool tool) : left_(file.table.items), from_json_(file.is_json) {
  result_.tool = tool;
}

std::optional<Value> Converter::take(std::string_view names) {
  const auto matches = [&](const Value& setting) { return has_word(names, setting.name); };
  std::optional<Value> first;
  for (const Value& setting : left_) {
    if (!matches(setting)) continue;
    if (!first) first = setting;
    if (to_toml(setting) != to_toml(*first)) lose(setting, fmt::format("{} is given before it", first->name));
  }
  std::erase_if(left_, matches);
  return first;
}

void Converter::carry(std::string_view key, const Value& setting) {
  const std::size_t dot = key.find('.');
  // A failed assignment may leave its field half set.
  Config changed = result_.config;
  const std::vector<Section> sections = plain_sections(changed);
  const Key* found = std::ranges::find(sections, key.substr(0, dot), &Section::name)->find(key.substr(dot + 1));
  if (found == nullptr) return lose(setting, "nothing here stands for it");
  const std::string name = fmt::format("{}.{}", key.substr(0, dot), found->name);
  const std::string before = to_toml(current_value(*found));
  try {
    assign(*found, setting);
  } catch (const Error& error) {
    return lose(error.what());
  }
  if (!changed.origins.try_emplace(name, setting.origin).second) {
    if (to_toml(current_value(*found)) != before) lose(setting, fmt::format("{} is already {}", found->name, before));
    return;
  }
  result_.config = std::move(changed);
}

void Converter::carry_each(std::string_view names, std::string_view key) {
  if (const auto setting = take(names)) carry(key, *setting);
}

void Converter::assume(std::string_view key, const std::string& text) {
  if (!config().has(key)) carry(key, {.kind = Value::Kind::kArgument, .text = text, .origin = "the tool's default"});
}

void Converter::lose(const Value& setting, std::string_view reason) {
  const std::string value = to_toml(parse_argument(setting));
  lose(fmt::format("{}: {}{} is not carried; {}", setting.origin, toml_key(setting.name),
                   value.size() > kLongestValue ? "" : " = " + value, reason));
}

void Converter::pass_over(std::string_view names) {
  for (const Value& setting : left_) {
    if (has_word(names, setting.name)) result_.needless.push_back(setting.name);
  }
  std::erase_if(left_, [&](const Value& setting) { return has_word(names, setting.name); });
}

void Converter::settle(const Value& setting, std::string_view accepted, std::string_view advice) {
  if (accepted == ForeignKey::kAnyValue || (!accepted.empty() && spells(setting, accepted))) {
    result_.needless.push_back(setting.name);
  } else {
    lose(setting, advice);
  }
}

void Converter::lose_unless(std::string_view names, std::string_view neutral, std::string_view reason) {
  for (const std::string& name : split(names, ' ')) {
    if (const auto setting = take(name)) settle(*setting, neutral, reason);
  }
}

void Converter::carry_rest() {
  for (const Value& setting : std::exchange(left_, {})) {
    const CatboostKey* catboost = result_.tool == Tool::kCatboost ? find_catboost_key(setting.name) : nullptr;
    if (catboost != nullptr && !catboost->ours.empty()) {
      carry(catboost->ours, setting);
    } else if (catboost != nullptr) {
      settle(setting, catboost->accepted, catboost->advice);
    } else if (find_section("train")->find(setting.name) != nullptr) {
      carry("train." + setting.name, setting);
    } else if (has_word(find_section("device")->find("threads")->aliases, setting.name)) {
      carry("device.threads", setting);
    } else if (const ForeignKey* foreign = find_foreign_key(setting.name)) {
      settle(setting, foreign->accepted, foreign->advice);
    } else {
      lose(setting, "it is not known here");
    }
  }
}

void Converter::assume_full_trees_and_fresh_bags() {
  const TrainParams& train = config().train;
  assume("train.num_leaves", std::to_string(full_tree_leaves(train.max_depth)));
  if (train.bagging_fraction < 1) assume("train.bagging_freq", "1");
}

Conversion Converter::finish() {
  Config& config = result_.config;
  TrainParams& train = config.train;
  const auto origin = [&](const std::string& key) { return config.has(key) ? config.origins.at(key) : ""; };
  if (!train.objective.empty() && find_objective(lower_case(train.objective)) == nullptr) {
    lose(fmt::format("{}: the objective {} is not carried; choose one of {}", origin("train.objective"),
                     toml_key(train.objective), listed_names(objectives())));
    train.objective.clear();
    config.origins.erase("train.objective");
  }
  std::erase_if(train.metric, [&](const std::string& name) {
    if (find_metric_type(name) != nullptr || has_word("none None na null", name)) return false;
    lose(fmt::format("{}: the metric {} is not carried; trainer generate reference lists ours", origin("train.metric"),
                     toml_key(name)));
    return true;
  });
  if (train.metric.empty()) config.origins.erase("train.metric");

  // A setting without effect had none in its own tool either, and training says so in due course.
  JobContext unheard;
  const JobScope scope(unheard);
  set_silent(true);
  Faults faults;
  check_config(config, faults);
  for (const std::string& line : faults.lines()) lose(line);
  return std::move(result_);
}

std::vector<Value> listed_items(const Value& setting) {
  if (setting.kind == Value::Kind::kList) return setting.items;
  if (!setting.is_text()) return {setting};
  std::vector<Value> items;
  for (std::string& part : split_list(setting.text)) {
    items.push_back(with_value(setting, {.kind = Value::Kind::kArgument, .text = std::move(part)}));
  }
  return items;
}

Value with_value(const Value& setting, Value value) {
  value.name = setting.name;
  value.origin = setting.origin;
  return value;
}

double number_in(const Value& setting) {
  Value value = setting;
  if (value.kind == Value::Kind::kText) value.kind = Value::Kind::kArgument;
  value = parse_argument(value);
  return value.is_number() ? value.real : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace trainer
