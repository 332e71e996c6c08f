// Finds the rows and cells of delimited text: RFC 4180, with any line end, spaces round quoted cells, and
// quotes that count only at the start of a cell.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "engine/columns/padded_text.h"

namespace trainer {

struct RowSyntax {
  char delimiter = ',';
  bool libsvm = false;             // no quoting, and comment lines are blank
  bool every_line_is_row = false;  // a line with nothing in it is a row of missing cells
};

struct RowEnd {
  u32 next = 0;           // where the next row begins
  u32 line_count = 1;     // more if a quoted cell holds line ends
  bool complete = false;  // false if more text could have made the row longer
};

enum class RowFault : u8 { kNoFault, kOpenQuote, kTextAfterQuote };

struct SplitRow {
  RowEnd end;
  std::size_t cell_count = 0;
  RowFault fault = RowFault::kNoFault;
};

// The end of the line that holds `at`, whatever quotes are on it.
RowEnd skip_line(const PaddedText& text, u32 at);
RowEnd skip_row(const PaddedText& text, u32 row_begin, RowSyntax syntax);
// Lines of only spaces and separators are not rows.
bool is_blank_row(const PaddedText& text, u32 row_begin, RowSyntax syntax);

// Counts every cell but keeps only those that fit: `cells` needs kWindowBytes more room than is expected.
// Quoted cells are unescaped in place, so a row can be split only once.
SplitRow split_row(PaddedText& text, u32 row_begin, char delimiter, std::span<CellSpan> cells);

}  // namespace trainer
