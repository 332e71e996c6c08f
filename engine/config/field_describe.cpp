// A field as a value, and its key's type in words.
#include <fmt/core.h>

#include <cmath>

#include "engine/config/field.h"
#include "engine/config/threshold_rule.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

Value value_of(bool truth) { return truth_value(truth); }
Value value_of(int whole) { return whole_value(whole); }
Value value_of(std::int64_t whole) { return whole_value(whole); }
Value value_of(const ThresholdRule& rule) { return threshold_value(rule); }
Value value_of(double real) { return real_value(real); }
Value value_of(const std::string& text) { return text_value(text); }

template <typename T>
Value value_of(const std::optional<T>& field) {
  return field ? value_of(*field) : Value{};
}

template <typename T>
Value value_of(const std::vector<T>& items) {
  Value list{.kind = Value::Kind::kList};
  for (const T& item : items) list.items.push_back(value_of(item));
  return list;
}

// Entries without names go by position, and so make a list.
template <typename T>
Value value_of(const std::vector<std::pair<std::string, T>>& entries) {
  Value result{.kind = entries.empty() || entries[0].first.empty() ? Value::Kind::kList : Value::Kind::kTable};
  for (const auto& [name, entry] : entries) result.items.push_back(named(name, value_of(entry)));
  return result;
}

Value value_of(const TableSpec& table) {
  if (table.query.empty()) return value_of(table.paths);
  return {.kind = Value::Kind::kTable,
          .items = {named("query", text_value(table.query)),
                    named("folder", text_value(table.folder.empty() ? "." : table.folder))}};
}

Value value_of(const std::vector<NamedTable>& sets) {
  Value table{.kind = Value::Kind::kTable};
  for (const NamedTable& set : sets) table.items.push_back(named(set.name, value_of(set.table)));
  return table;
}

Value value_of(const TargetStatistics& statistics) {
  using enum TargetStatistics::Choice;
  if (statistics.choice == kUnset) return {};
  if (statistics.choice != kListed) return statistics.choice == kAuto ? text_value("auto") : truth_value(false);
  Value list{.kind = Value::Kind::kList};
  for (const auto& keys : statistics.keys) list.items.push_back(keys.size() == 1 ? value_of(keys[0]) : value_of(keys));
  return list;
}

struct Getter {
  const Key& key;

  Value operator()(Mode mode) const { return text_value(choice_names(key)[*mode.place]); }
  template <typename T>
  Value operator()(const T* field) const {
    return value_of(*field);
  }
  Value operator()(Alphas alphas) const {
    return alphas.params->quantiles.empty() ? value_of(alphas.params->alpha) : value_of(alphas.params->quantiles);
  }
  Value operator()(Labels labels) const {
    std::vector<std::string> all = labels.data->more_labels;
    all.insert(all.begin(), labels.data->label);
    return all.size() == 1 ? value_of(labels.data->label) : value_of(all);
  }
  Value operator()(ByteSize size) const {
    return *size.bytes == 0 ? Value{} : whole_value(static_cast<std::int64_t>(*size.bytes));
  }
  Value operator()(ClassWeights weights) const {
    if (weights.params->balanced_class_weight) return text_value("balanced");
    return weights.params->class_weight.empty() ? Value{} : value_of(weights.params->class_weight);
  }
};

std::string describe_range(const Range& range) {
  if (std::isinf(range.low)) return "";
  if (std::isinf(range.high)) {
    return range.low_excluded ? fmt::format(" above {}", range.low) : fmt::format(" from {}", range.low);
  }
  if (range.low_excluded) return fmt::format(" above {} and at most {}", range.low, range.high);
  return fmt::format(" from {} to {}{}", range.low, range.high_excluded ? "below " : "", range.high);
}

struct Describer {
  const Key& key;

  std::string operator()(bool* /*field*/) const { return "true or false"; }
  std::string operator()(int* /*field*/) const { return "a whole number" + describe_range(key.range); }
  std::string operator()(std::int64_t* /*field*/) const { return "a whole number" + describe_range(key.range); }
  std::string operator()(double* /*field*/) const { return "a number" + describe_range(key.range); }
  std::string operator()(std::string* /*field*/) const {
    std::vector<std::string> choices = choice_names(key);
    for (std::string& choice : choices) choice = to_toml(text_value(choice));
    if (!choices.empty()) return join_words(choices, "or");
    if (key.role == KeyRole::kColumn) return "a column";
    return is_path(key.role) ? "a path" : "text";
  }
  template <typename T>
  std::string operator()(std::optional<T>* /*field*/) const {
    return (*this)(static_cast<T*>(nullptr));
  }
  template <typename T>
  std::string operator()(std::vector<T>* /*field*/) const {
    return (*this)(static_cast<T*>(nullptr)) + ", or a list of such";
  }
  std::string operator()(TableSpec* /*field*/) const {
    return R"(a path, a list of parts, or { query = "SELECT .." })";
  }
  std::string operator()(std::vector<NamedTable>* /*field*/) const {
    return R"(a path, a list of parts, { query = "SELECT .." }, or a table of name = any of those)";
  }
  std::string operator()(Monotone* /*field*/) const {
    return "a table of feature = -1, 0 or 1, or a list with one of those per feature";
  }
  std::string operator()(TargetStatistics* /*field*/) const {
    return "\"auto\", false, or a list of columns and of lists of two or three";
  }
  std::string operator()(Interactions* /*field*/) const {
    return "a list of lists of feature names, or of positions from 0";
  }
  std::string operator()(Mode /*field*/) const { return (*this)(static_cast<std::string*>(nullptr)); }
  std::string operator()(ThresholdRule* /*field*/) const { return std::string(kThresholdForms); }
  std::string operator()(Alphas /*field*/) const {
    return "a number from 0, or a list of up to 100 different numbers between 0 and 1";
  }
  std::string operator()(Labels /*field*/) const { return (*this)(static_cast<std::vector<std::string>*>(nullptr)); }
  std::string operator()(ByteSize /*field*/) const { return "a size such as \"8GiB\" or \"500MB\""; }
  std::string operator()(ClassWeights /*field*/) const { return "\"balanced\", or a table of class = weight above 0"; }
};

}  // namespace

Value current_value(const Key& key) { return std::visit(Getter{key}, key.field); }

std::string accepted_values(const Key& key) { return std::visit(Describer{key}, key.field); }

std::vector<std::string> choice_names(const Key& key) {
  std::vector<std::string> names = split(key.choices, ' ');
  for (std::string& name : names) name = name.substr(0, name.find('='));
  return names;
}

}  // namespace trainer
