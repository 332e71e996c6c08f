#include "engine/config/threshold_rule.h"

#include <array>

#include "engine/base/error.h"
#include "engine/config/field.h"

namespace trainer {
namespace {

// By key of threshold_section.
constexpr std::array kRuleKinds = {ThresholdRule::Kind::kMinPrecision, ThresholdRule::Kind::kMinRecall,
                                   ThresholdRule::Kind::kMaxFpr,       ThresholdRule::Kind::kMaximize,
                                   ThresholdRule::Kind::kCost,         ThresholdRule::Kind::kCost};

}  // namespace

Section threshold_section(ThresholdRule& rule) {
  constexpr Range kCosts{0, 1e100, true};
  return {
      "threshold",
      "",
      {{"min_precision", &rule.value, "The most recall at this precision or more.", {0, 1, true}},
       {"min_recall", &rule.value, "The fewest false positives at this recall or more.", {0, 1, true}},
       {"max_fpr", &rule.value, "The most recall at this false positive rate or less.", {0, 1}},
       {"maximize", &rule.metric, "The metric to make highest.", {}, "maximise", "f1 accuracy balanced_accuracy mcc"},
       {"cost_fp", &rule.cost_fp, "What a false positive costs.", kCosts},
       {"cost_fn", &rule.cost_fn, "What a false negative costs.", kCosts}}};
}

ThresholdRule read_threshold_rule(const Value& given) {
  using Kind = ThresholdRule::Kind;
  const Value value = parse_argument(given);
  if (value.is_number() && value.real >= 0 && value.real <= 1) return {.kind = Kind::kFixed, .value = value.real};
  ThresholdRule rule;
  const Section section = threshold_section(rule);
  bool sound = value.kind == Value::Kind::kTable && !value.items.empty();
  for (std::size_t place = 0; sound && place < value.items.size(); ++place) {
    Value item = value.items[place];
    const Key* key = section.find(item.name);
    sound = key != nullptr && (place == 0 || kRuleKinds[key - section.keys.data()] == rule.kind);
    if (!sound) break;
    rule.kind = kRuleKinds[key - section.keys.data()];
    item.origin = given.origin;
    assign(*key, item);
  }
  if (!sound || (rule.kind == Kind::kCost && rule.cost_fp * rule.cost_fn == 0)) {
    fail(Fault::kUsage, "{}: {} is {:.80}; use {}", given.origin, given.name, to_toml(value), kThresholdForms);
  }
  return rule;
}

Value threshold_value(ThresholdRule rule) {
  if (rule.kind == ThresholdRule::Kind::kUnset) return {};
  if (rule.kind == ThresholdRule::Kind::kFixed) return real_value(rule.value);
  const Section section = threshold_section(rule);
  Value table{.kind = Value::Kind::kTable};
  for (std::size_t place = 0; place < kRuleKinds.size(); ++place) {
    const Key& key = section.keys[place];
    if (kRuleKinds[place] == rule.kind) table.items.push_back(named(std::string(key.name), current_value(key)));
  }
  return table;
}

}  // namespace trainer
