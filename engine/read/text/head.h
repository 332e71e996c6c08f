// The first rows of a delimited file, and the search among them for the delimiter and the header.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/params/data_options.h"
#include "shaders/common/portable.h"

namespace trainer {

// The delimiters that are found without being named.
inline constexpr std::string_view kDelimiters = ",;\t|";

struct HeadRow {
  std::vector<std::string> cells;  // trimmed UTF-8
  std::size_t begin = 0;
  std::size_t end = 0;
  u64 line = 0;  // from 0
  u32 line_count = 1;
};

struct Head {
  char delimiter = ',';
  std::optional<HeadRow> header;
  std::vector<HeadRow> rows;  // of data; none is blank
};

struct HeadText {
  std::string file;
  std::string_view text;
  bool whole = false;  // whether the file ends with it
};

Head read_head(const HeadText& head, std::optional<char> delimiter, std::optional<bool> has_header,
               const std::vector<std::string>& names);

}  // namespace trainer
