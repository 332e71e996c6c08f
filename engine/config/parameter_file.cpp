#include "engine/config/parameter_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/base/bare_words.h"
#include "engine/base/error.h"
#include "engine/config/foreign.h"
#include "engine/config/keys.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

using OrderedJson = nlohmann::ordered_json;

// No tool has as many. It bounds the time to find a name among them.
constexpr std::size_t kMostParameters = 2000;

bool starts_as_json(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\n\r");
  return start != std::string_view::npos && text[start] == '{';
}

Value value_of(const OrderedJson& json, const std::string& origin) {
  Value value;
  if (json.is_structured()) {
    value.kind = json.is_object() ? Value::Kind::kTable : Value::Kind::kList;
    for (const auto& entry : json.items()) {
      if (entry.value().is_null()) continue;
      value.items.push_back(named(json.is_object() ? entry.key() : "", value_of(entry.value(), origin)));
    }
  } else if (json.is_string()) {
    value = text_value(json.get<std::string>());
  } else if (json.is_boolean()) {
    value = truth_value(json.get<bool>());
  } else {
    value = json.is_number_integer() ? whole_value(json.get<std::int64_t>()) : real_value(json.get<double>());
  }
  value.origin = origin;
  return value;
}

// save_config nests the parameters by the part that reads them, and writes every value as a string.
void flatten(const Value& part, Value& table) {
  for (Value item : part.items) {
    if (item.name == "metrics" && item.kind == Value::Kind::kList) {
      for (Value& metric : item.items) metric = metric.items.empty() ? Value(metric) : Value(metric.items.front());
      item.name = "eval_metric";
    }
    if (item.kind == Value::Kind::kTable) flatten(item, table);
    if (item.kind == Value::Kind::kText) item.kind = Value::Kind::kArgument;
    const bool wanted = item.kind == Value::Kind::kArgument || (item.name == "eval_metric" && !item.items.empty());
    if (wanted && item.name != "name" && table.find(item.name) == nullptr) table.items.push_back(item);
  }
}

Value parse_json(std::string_view text, const std::string& name) {
  std::size_t key_count = 0;
  const auto within_limits = [&](int depth, OrderedJson::parse_event_t event, const OrderedJson& /*value*/) {
    key_count += event == OrderedJson::parse_event_t::key || event == OrderedJson::parse_event_t::object_end ? 1 : 0;
    if (depth > kMaxConfigNesting) fail(Fault::kUsage, "{} is nested more than {} deep", name, kMaxConfigNesting);
    if (key_count > kMostParameters) {
      fail(Fault::kUsage, "{} has more than {} names; if it is a model, use trainer import", name, kMostParameters);
    }
    return true;
  };
  Value document;
  try {
    document = value_of(OrderedJson::parse(quote_bare_words(text), within_limits), name);
  } catch (const OrderedJson::exception&) {
    fail(Fault::kUsage, "{} is not valid JSON; in Python, write the parameters with json.dump", name);
  }
  const Value* learner = document.find("learner");
  if (document.find("features_info") != nullptr || (learner != nullptr && learner->find("generic_param") == nullptr)) {
    fail(Fault::kUsage, "{} is a model, not parameters; use trainer import", name);
  }
  if (learner == nullptr) return document;
  Value table{.kind = Value::Kind::kTable};
  flatten(*learner, table);
  return table;
}

std::string_view without_comment(std::string_view line) { return trim(line.substr(0, line.find('#'))); }

Value parse_lines(std::string_view text, const std::string& name) {
  Value table{.kind = Value::Kind::kTable};
  std::size_t number = 0;
  for (const std::string& whole : split(text, '\n')) {
    const std::string origin = fmt::format("{}:{}", name, ++number);
    const std::string_view line = without_comment(std::string_view(whole).substr(0, whole.find('\r')));
    if (line.empty() || (line.starts_with('[') && line.ends_with(']'))) continue;
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0) {
      fail(Fault::kUsage, "{}: expected name = value; give a LightGBM config, or a JSON object of parameters", origin);
    }
    std::string_view value = trim(line.substr(equals + 1));
    if (value.size() > 1 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    if (value.empty()) continue;
    if (table.items.size() == kMostParameters) fail(Fault::kUsage, "{} has more than {} names", name, kMostParameters);
    table.items.push_back({.kind = Value::Kind::kArgument,
                           .text = std::string(value),
                           .name = std::string(trim(line.substr(0, equals))),
                           .origin = origin});
  }
  return table;
}

}  // namespace

ParameterFile parse_parameters(std::string_view text, const std::string& name) {
  if (text.starts_with("tree\n") || text.starts_with("tree\r")) {
    fail(Fault::kUsage, "{} is a model, not parameters; use trainer import", name);
  }
  const bool is_json = starts_as_json(text);
  ParameterFile file{is_json ? parse_json(text, name) : parse_lines(text, name), is_json};
  if (file.table.items.empty()) fail(Fault::kUsage, "{} holds no parameters", name);
  return file;
}

bool holds_foreign_parameters(std::string_view text) {
  if (starts_as_json(text)) return true;
  bool known = false;
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = without_comment(whole);
    const std::string_view name = trim(line.substr(0, line.find('=')));
    if (line.starts_with('[') || name.find('.') != std::string_view::npos || line.find('{') != std::string_view::npos) {
      return false;
    }
    known = known || (name.size() < line.size() && find_section("data")->find(name) == nullptr &&
                      (find_section("train")->find(name) != nullptr || find_foreign_key(name) != nullptr ||
                       find_catboost_key(name) != nullptr));
  }
  return known;
}

}  // namespace trainer
