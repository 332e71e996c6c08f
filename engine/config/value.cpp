#include "engine/config/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace trainer {
namespace {

// JSON and TOML escape alike.
std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::iscntrl(code) != 0) {
      result += fmt::format("\\u{:04x}", code);
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string spell(const Value& value, bool json) {
  switch (value.kind) {
    case Value::Kind::kUnset:
      return "null";
    case Value::Kind::kTruth:
      return value.whole != 0 ? "true" : "false";
    case Value::Kind::kWhole:
      return std::to_string(value.whole);
    case Value::Kind::kReal:
      return fmt::format("{}", value.real);
    case Value::Kind::kText:
    case Value::Kind::kArgument:
      return toml_string(value.text);
    case Value::Kind::kList:
    case Value::Kind::kTable:
      break;
  }
  const bool table = value.kind == Value::Kind::kTable;
  std::string items;
  for (const Value& item : value.items) {
    if (!items.empty()) items += ", ";
    if (table) items += json ? toml_string(item.name) + ": " : toml_key(item.name) + " = ";
    items += spell(item, json);
  }
  return table ? '{' + items + '}' : '[' + items + ']';
}

}  // namespace

const Value* Value::find(std::string_view key) const {
  const auto found = std::ranges::find(items, key, &Value::name);
  return found == items.end() ? nullptr : &*found;
}

Value truth_value(bool truth) { return {.kind = Value::Kind::kTruth, .whole = truth ? 1 : 0}; }

Value whole_value(std::int64_t whole) {
  return {.kind = Value::Kind::kWhole, .whole = whole, .real = static_cast<double>(whole)};
}

Value real_value(double real) { return {.kind = Value::Kind::kReal, .real = real}; }

Value text_value(std::string text) { return {.kind = Value::Kind::kText, .text = std::move(text)}; }

Value named(std::string name, Value value) {
  value.name = std::move(name);
  return value;
}

std::string to_toml(const Value& value) { return spell(value, false); }

std::string to_json(const Value& value) { return spell(value, true); }

std::string toml_key(std::string_view name) {
  const auto bare = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  return !name.empty() && std::ranges::all_of(name, bare) ? std::string(name) : toml_string(name);
}

}  // namespace trainer
