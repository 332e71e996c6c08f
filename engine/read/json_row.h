// One line of JSON lines, as the cells of a row.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

// As bits, so that a column can collect them.
enum JsonKind : u8 { kJsonNull = 0, kJsonNumber = 1, kJsonTruth = 2, kJsonText = 4, kJsonNested = 8 };

struct JsonMember {
  std::string key;
  std::string cell;  // a number keeps its digits
  JsonKind kind = kJsonNull;
};

class JsonRow {
 public:
  // False, with a `problem`, unless the line is one object.
  bool parse(std::string_view line);

  [[nodiscard]] std::span<const JsonMember> members() const { return std::span(members_).first(count_); }
  std::string problem;

 private:
  struct Events;

  bool parse_strictly(std::string_view line);

  std::vector<JsonMember> members_;  // those past the count keep their memory for the next line
  std::size_t count_ = 0;
};

}  // namespace trainer
