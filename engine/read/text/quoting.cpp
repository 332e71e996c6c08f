#include "engine/read/text/quoting.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/columns/numbers.h"

namespace trainer {
namespace {

bool fits_column(std::string_view cell, bool holds_values) {
  return !holds_values || is_missing_number(trim(cell)) || is_value(cell);
}

bool is_faulty(const HeadRow& row, const HeadText& head, char delimiter, const std::vector<bool>& holds_values) {
  std::vector<std::string_view> cells(row.cells.begin(), row.cells.end());
  if (row.end == head.text.size() && !head.whole && row.line_count > 1) {
    // The head ends inside it.
    cells.back() = cells.back().substr(0, cells.back().find_last_of("\r\n"));
    return swallows_rows(cells, delimiter, holds_values);
  }
  if (row.fault != RowFault::kNoFault || cells.size() != holds_values.size()) return true;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (!fits_column(cells[column], holds_values[column])) return true;
  }
  return row.line_count > 1 && swallows_rows(cells, delimiter, holds_values);
}

}  // namespace

Quoting detect_quoting(const HeadText& head, RowSyntax syntax) {
  if (head.text.find('"') == std::string_view::npos) return Quoting::kDouble;
  const std::vector<HeadRow> rows = split_head(head, syntax, kMaxRows);
  if (std::ranges::any_of(rows, &HeadRow::has_backslashes)) return Quoting::kBackslash;
  const std::size_t width = usual_width(rows).first;
  const auto is_plain = [&](const HeadRow& row) {
    return row.line_count == 1 && row.fault == RowFault::kNoFault && row.cells.size() == width;
  };
  if (std::ranges::all_of(rows, is_plain)) return Quoting::kDouble;

  // The first row is likely a header, and a ragged one says nothing of the columns.
  std::vector<HeadRow> sound;
  for (const HeadRow& row : HeadRows(rows).subspan(1)) {
    if (row.fault == RowFault::kNoFault && row.cells.size() == width) sound.push_back(row);
  }
  Quoting best = Quoting::kDouble;
  std::size_t least_faults = kMaxRows;
  for (const Quoting quoting : {Quoting::kDouble, Quoting::kBackslash, Quoting::kWithinLine}) {
    // A file that ends inside a quoted cell, and in the middle of a line, has been cut short.
    const bool cut = head.whole && rows.back().fault == RowFault::kOpenQuote && rows.back().line_count == 1;
    if (cut && quoting == Quoting::kWithinLine) break;
    syntax.quoting = quoting;
    const std::vector<HeadRow> tried = split_head(head, syntax, kMaxRows);
    // With few rows, a fault may make the usual width.
    const std::vector<bool> holds_values = value_columns(sound, rows.size() > 2 ? width : rows.front().cells.size());
    const auto faults = static_cast<std::size_t>(std::ranges::count_if(
        tried, [&](const HeadRow& row) { return is_faulty(row, head, syntax.delimiter, holds_values); }));
    if (faults >= least_faults) continue;
    best = quoting;
    least_faults = faults;
  }
  return best;
}

bool swallows_rows(std::span<const std::string_view> cells, char delimiter, const std::vector<bool>& holds_values) {
  const std::size_t width = holds_values.size();
  const bool has_values = std::ranges::count(holds_values, true) > 0;
  std::size_t column = 0;
  std::size_t values = 0;
  std::size_t line_count = 0;
  const auto add = [&](std::string_view cell) {
    if (column == width || !fits_column(cell, holds_values[column])) return false;
    values += holds_values[column++] && is_value(cell) ? 1 : 0;
    return true;
  };
  const auto end_line = [&] {
    ++line_count;
    return std::exchange(column, 0) == width && (std::exchange(values, 0) > 0 || !has_values);
  };
  const std::string stops = {delimiter, '\r', '\n'};
  for (std::string_view cell : cells) {
    const bool has_lines = cell.find_first_of("\r\n") != std::string_view::npos;
    for (std::size_t stop = 0; has_lines && (stop = cell.find_first_of(stops)) != cell.npos;
         cell.remove_prefix(stop + 1)) {
      if (cell[stop] != delimiter && stop == 0 && column == 0) continue;
      if (!add(cell.substr(0, stop)) || (cell[stop] != delimiter && !end_line())) return false;
    }
    if (!add(cell)) return false;
  }
  // Two lines of prose may each have as many commas as a table of text.
  return width > 1 && end_line() && line_count >= (has_values || delimiter == '\t' ? 2U : 4U);
}

}  // namespace trainer
