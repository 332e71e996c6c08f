// Finds the rows and cells of delimited text: RFC 4180, with any line end, spaces round quoted cells, and
// quotes that count only at the start of a cell.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/padded_text.h"

namespace trainer {

enum class Quoting : u8 {
  kDouble,      // "a ""b"" c"
  kBackslash,   // "a \"b\" c"
  kWithinLine,  // as kDouble, but a quote is only a character unless its line closes it at the end of a cell
  kLiteral,     // no cell is quoted
};

struct RowSyntax {
  char delimiter = ',';
  bool libsvm = false;             // no quoting, and comment lines are blank
  bool every_line_is_row = false;  // a line with nothing in it is a row of missing cells
  Quoting quoting = Quoting::kDouble;
  bool quoting_is_guess = true;
  std::size_t width = 0;                   // in cells; 0 while it is unknown
  bool keeps_empty_rows = false;           // those of that many empty cells
  std::vector<std::string> comments = {};  // data.comment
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
  bool has_backslashes = false;  // that escape quotes
};

// The end of the line that holds `at`, whatever quotes are on it.
RowEnd skip_line(const PaddedText& text, u32 at);
RowEnd skip_row(const PaddedText& text, u32 row_begin, const RowSyntax& syntax);

// A blank line has only spaces and separators. A note is a comment or a footer.
enum class LineKind : u8 { kRow, kEmptyRow, kBlank, kNote };
LineKind kind_of_any_line(const PaddedText& text, u32 row_begin, const RowSyntax& syntax);
// Most lines show by their first letter that they are rows.
inline LineKind kind_of_line(const PaddedText& text, u32 row_begin, const RowSyntax& syntax) {
  const char first = text.data()[row_begin];
  const bool is_plain = first > '(' && first != '`' && first != syntax.delimiter && syntax.comments.empty();
  return is_plain ? LineKind::kRow : kind_of_any_line(text, row_begin, syntax);
}
inline bool is_row(LineKind kind) { return kind <= LineKind::kEmptyRow; }
// Whether a line of one cell is plainly no row that was cut short: "# page 2", "(600 rows)" or a code fence.
bool is_note_text(std::string_view line);

// Counts every cell but keeps only those that fit: `cells` needs kWindowBytes more room than is expected.
// Quoted cells are unescaped in place, so a row can be split only once.
SplitRow split_row(PaddedText& text, u32 row_begin, const RowSyntax& syntax, std::span<CellSpan> cells);

}  // namespace trainer
