// The first rows of a delimited file, split under one guess at its syntax.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/read/text/rows.h"

namespace trainer {

struct HeadText {
  std::string file;
  std::string_view text;
  bool whole = false;  // whether the file ends with it
};

struct HeadRow {
  std::vector<std::string> cells;  // UTF-8, trimmed
  std::size_t begin = 0;
  std::size_t end = 0;
  u64 line = 0;  // from 0
  u32 line_count = 1;
  RowFault fault = RowFault::kNoFault;
  bool has_backslashes = false;
};
using HeadRows = std::span<const HeadRow>;

// None is blank. A row that the text cuts short is kept if it is the first, or has run over several lines.
std::vector<HeadRow> split_head(const HeadText& head, const RowSyntax& syntax, std::size_t most_rows);

// A number, an amount or a date.
bool is_value(std::string_view cell);
bool is_comment(const HeadRow& row);
// The most usual number of cells, and how many rows have it.
std::pair<std::size_t, std::size_t> usual_width(HeadRows rows);
// Those of the columns whose filled cells are mostly values.
std::vector<bool> value_columns(HeadRows rows, std::size_t width);

}  // namespace trainer
