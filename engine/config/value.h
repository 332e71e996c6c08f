// A TOML value that remembers where it was written. Only value_toml.cpp knows the TOML library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

constexpr std::size_t kMaxConfigBytes = std::size_t{2} << 20;
constexpr int kMaxConfigNesting = 32;

struct Value {
  // kArgument is text from the command line, whose type is that of the key it is given to.
  enum class Kind { kUnset, kTruth, kWhole, kReal, kText, kArgument, kList, kTable };

  Kind kind = Kind::kUnset;
  std::int64_t whole = 0;  // of kWhole and kTruth
  double real = 0;         // of kReal and kWhole
  std::string text = {};
  std::vector<Value> items = {};  // a table's are in the order written
  std::string name = {};          // the key, inside a table
  std::string origin = {};        // "config.toml:7" or "--set"
  std::string folder = {};        // what a relative path here is relative to

  [[nodiscard]] bool is_text() const { return kind == Kind::kText || kind == Kind::kArgument; }
  [[nodiscard]] bool is_number() const { return kind == Kind::kWhole || kind == Kind::kReal; }
  [[nodiscard]] const Value* find(std::string_view key) const;
};

Value truth_value(bool truth);
Value whole_value(std::int64_t whole);
Value real_value(double real);
Value text_value(std::string text);
Value named(std::string name, Value value);

// As UTF-8. The file is so, or as its byte-order mark says, with any line ending.
std::string read_config_text(const std::string& path);
// The table in such a file.
Value read_toml(const std::string& path);

// The table in a text that this program wrote, whose paths are relative to the working directory.
Value parse_own_toml(const std::string& text, const std::string& origin);

// An argument as the TOML value that it spells, or as text if it spells none. Other values are returned as they are.
Value parse_argument(const Value& value);

// On one line.
std::string to_toml(const Value& value);
std::string to_json(const Value& value);
std::string toml_key(std::string_view name);

}  // namespace trainer
