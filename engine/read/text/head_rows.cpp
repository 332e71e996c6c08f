#include "engine/read/text/head_rows.h"

#include <algorithm>
#include <map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/dates.h"
#include "engine/columns/limits.h"
#include "engine/columns/numbers.h"

namespace trainer {

std::vector<HeadRow> split_head(const HeadText& head, const RowSyntax& syntax, std::size_t most_rows) {
  constexpr std::size_t kHeadCells = 100'000;
  PaddedText text(head.text);
  std::vector<CellSpan> cells(min(head.text.size() + 1, kMaxColumns) + kWindowBytes);
  std::vector<HeadRow> rows;
  std::size_t cell_total = 0;
  u64 line = 0;
  for (u32 at = 0; at < text.size() && rows.size() < most_rows && (cell_total < kHeadCells || rows.size() < 3);) {
    if (!is_row(kind_of_line(text, at, syntax))) {
      at = skip_line(text, at).next;
      ++line;
      continue;
    }
    const SplitRow split = split_row(text, at, syntax, cells);
    if (!split.end.complete && !head.whole && !rows.empty() && split.end.line_count < 3) break;
    if (split.cell_count > kMaxColumns) {
      fail(Fault::kData, "{}: line {} has {} cells; the limit is {} columns", head.file, line + 1, split.cell_count,
           kMaxColumns);
    }
    HeadRow& row = rows.emplace_back(
        HeadRow{{}, at, split.end.next, line, split.end.line_count, split.fault, split.has_backslashes});
    row.cells.reserve(split.cell_count);
    for (const CellSpan cell : std::span(cells).first(split.cell_count)) {
      const std::string_view raw(text.data() + cell.begin, min<std::size_t>(cell.end - cell.begin, kMaxCellBytes));
      row.cells.emplace_back(split.end.line_count > 1 && raw.find_first_of("\r\n") != raw.npos ? raw : trim(raw));
    }
    cell_total += split.cell_count;
    at = split.end.next;
    line += split.end.line_count;
  }
  return rows;
}

bool is_value(std::string_view cell) { return is_number_or_amount(trim(cell)) || is_date(trim(cell)); }

bool is_comment(const HeadRow& row) { return row.cells[0].starts_with('#') || row.cells[0].starts_with("//"); }

std::pair<std::size_t, std::size_t> usual_width(HeadRows rows) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const HeadRow& row : rows) counts[row.cells.size()] += is_comment(row) ? 0 : 1;
  if (counts.empty()) return {0, 0};
  return *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
}

std::vector<bool> value_columns(HeadRows rows, std::size_t width) {
  constexpr std::size_t kEnoughRows = 20;
  std::vector<bool> columns(width);
  for (std::size_t column = 0; column < width; ++column) {
    std::size_t filled = 0;
    std::size_t values = 0;
    for (const HeadRow& row : rows.last(min(rows.size(), kEnoughRows))) {
      if (column >= row.cells.size() || is_missing_number(row.cells[column])) continue;
      ++filled;
      values += is_value(row.cells[column]) ? 1 : 0;
    }
    columns[column] = values > 0 && values * 2 >= filled;
  }
  return columns;
}

}  // namespace trainer
