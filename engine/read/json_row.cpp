#include "engine/read/json_row.h"

#include <nlohmann/json.hpp>

#include "engine/base/bare_words.h"

namespace trainer {

// What the parser calls.
struct JsonRow::Events {
  // Tells a bare NaN or Infinity from text. Unicode sets the character aside for such use.
  static constexpr std::string_view kNumberMark = "\xEF\xB7\x90";

  bool null() { return put(kJsonNull, ""); }
  bool boolean(bool value) { return put(kJsonTruth, value ? "true" : "false"); }
  bool number_integer(i64 value) { return put(kJsonNumber, std::to_string(value)); }
  bool number_unsigned(u64 value) { return put(kJsonNumber, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& digits) { return put(kJsonNumber, digits); }
  bool string(const std::string& text) {
    if (!text.starts_with(kNumberMark)) return put(kJsonText, text);
    return text.ends_with("NaN") ? null() : put(kJsonNumber, text.substr(kNumberMark.size()));
  }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return (depth == 0 || put(kJsonNested, "")) && ++depth > 0; }
  bool start_array(std::size_t /*size*/) { return put(kJsonNested, "") && ++depth > 0; }
  bool end_object() { return depth-- > 0; }
  bool end_array() { return depth-- > 0; }
  bool key(const std::string& name) {
    if (depth > 1) return true;
    if (row.count_ == row.members_.size()) row.members_.emplace_back();
    row.members_[row.count_++].key = name;
    return true;
  }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view text = error.what();
    const std::size_t cause = text.find(" - ");
    row.problem = text.substr(cause == text.npos ? text.find(' ') + 1 : cause + 3);
    row.problem.resize(min(row.problem.size(), row.problem.find("; last read")));
    return false;
  }

  bool put(JsonKind kind, std::string_view cell) {
    if (depth == 1) {
      row.members_[row.count_ - 1].kind = kind;
      row.members_[row.count_ - 1].cell = cell;
    }
    return depth > 0;
  }

  JsonRow& row;
  std::size_t depth = 0;
};

bool JsonRow::parse(std::string_view line) {
  return parse_strictly(line) || parse_strictly(quote_bare_words(line, Events::kNumberMark));
}

bool JsonRow::parse_strictly(std::string_view line) {
  count_ = 0;
  problem = "it is not an object";
  Events events{*this};
  return nlohmann::json::sax_parse(line, &events);
}

}  // namespace trainer
