#include "engine/read/text/head.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/dates.h"
#include "engine/columns/limits.h"
#include "engine/columns/numbers.h"
#include "engine/read/text/rows.h"

namespace trainer {
namespace {

constexpr std::size_t kSearchRows = 100;
constexpr std::size_t kHeadRows = 500;
constexpr std::size_t kHeadCells = 100'000;

using Rows = std::span<const HeadRow>;
using Names = std::unordered_set<std::string>;

std::vector<HeadRow> split_head(const HeadText& head, char delimiter, std::size_t most_rows) {
  PaddedText text(head.text);
  std::vector<CellSpan> cells(min(head.text.size() + 1, kMaxColumns) + kWindowBytes);
  std::vector<HeadRow> rows;
  std::size_t cell_total = 0;
  u64 line = 0;
  for (u32 at = 0; at < text.size() && rows.size() < most_rows && (cell_total < kHeadCells || rows.size() < 3);) {
    const bool blank = is_blank_row(text, at, {.delimiter = delimiter});
    const SplitRow split = split_row(text, at, delimiter, cells);
    if (!split.end.complete && !head.whole && !rows.empty()) break;
    if (split.cell_count > kMaxColumns) {
      fail(Fault::kData, "{}: line {} has {} cells; the limit is {} columns", head.file, line + 1, split.cell_count,
           kMaxColumns);
    }
    if (!blank) {
      HeadRow& row = rows.emplace_back(HeadRow{{}, at, split.end.next, line, split.end.line_count});
      row.cells.reserve(split.cell_count);
      for (const CellSpan cell : std::span(cells).first(split.cell_count)) {
        const std::string_view raw(text.data() + cell.begin, min<std::size_t>(cell.end - cell.begin, kMaxCellBytes));
        row.cells.emplace_back(trim(raw));
      }
      cell_total += split.cell_count;
    }
    at = split.end.next;
    line += split.end.line_count;
  }
  return rows;
}

bool is_number(std::string_view cell) {
  return parse_number(cell, Decimal::kPoint) || parse_number(cell, Decimal::kComma);
}
bool is_value(std::string_view cell) { return is_number(cell) || is_date(cell); }
bool is_comment(const HeadRow& row) { return row.cells[0].starts_with('#') || row.cells[0].starts_with("//"); }

std::size_t filled_cells(const HeadRow& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, std::string()));
}

// The most usual number of cells, and how many rows have it.
std::pair<std::size_t, std::size_t> usual_width(Rows rows) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const HeadRow& row : rows) counts[row.cells.size()] += is_comment(row) ? 0 : 1;
  if (counts.empty()) return {0, 0};
  return *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
}

struct NamedRow {
  std::size_t index = 0;
  std::size_t matches = 0;
};

// The first row with the most expected names. A title may repeat one name, so a row as wide as the table wins a tie.
NamedRow find_named_row(Rows rows, const Names& names) {
  if (names.empty()) return {};
  const std::size_t width = usual_width(rows).first;
  NamedRow best;
  std::size_t best_score = 0;
  for (std::size_t i = 0; i < min(rows.size(), kSearchRows); ++i) {
    const HeadRow& row = rows[i];
    const auto matches = static_cast<std::size_t>(
        std::ranges::count_if(row.cells, [&](const std::string& cell) { return names.contains(folded_name(cell)); }));
    const bool wide = row.cells.size() == width && (filled_cells(row) * 2 > width || matches > 1);
    const std::size_t score = 2 * min(matches, names.size()) + (wide ? 1 : 0);
    if (matches > 0 && score > best_score) {
      best = {i, matches};
      best_score = score;
    }
    // The header is never below a row of data.
    if (wide && !is_comment(row) && std::ranges::any_of(row.cells, is_number) && width > 2) break;
  }
  return best;
}

// A good delimiter reveals the expected names, gives rows of one width, and leaves numbers whole.
double score_delimiter(Rows rows, const Names& names) {
  const NamedRow named = find_named_row(rows, names);
  if (named.matches > 0 && rows[named.index].cells.size() > 1) return 3 + static_cast<double>(named.matches);
  const auto [width, regular_rows] = usual_width(rows);
  if (width < 2) return 0;
  const auto& last = rows.back().cells;
  return static_cast<double>(regular_rows) / static_cast<double>(rows.size()) +
         static_cast<double>(std::ranges::count_if(last, is_number)) / static_cast<double>(last.size());
}

char detect_delimiter(const HeadText& head, const Names& names) {
  char best = kDelimiters.front();
  double best_score = 0;
  for (const char delimiter : kDelimiters) {
    if (head.text.find(delimiter) == std::string_view::npos) continue;
    const double score = score_delimiter(split_head(head, delimiter, kSearchRows), names);
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

// pandas writes 0, 1, 2 .. for columns that have no names.
bool counts_from_zero(const HeadRow& row) {
  const std::size_t first = row.cells[0].empty() ? 1 : 0;
  for (std::size_t i = first; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i - first)) return false;
  }
  return row.cells.size() > first + 2;
}

// A header has words above columns of numbers. Above text alone, it has words that do not come again.
bool looks_like_header(const HeadRow& row, Rows below) {
  if (counts_from_zero(row)) return true;
  std::size_t words = 0;
  std::size_t values = 0;
  bool repeats = false;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (is_missing_number(cell)) continue;
    bool above_values = false;
    for (const HeadRow& other : below.last(min<std::size_t>(below.size(), 20))) {
      if (column >= other.cells.size()) continue;
      above_values = above_values || is_value(other.cells[column]);
      repeats = repeats || other.cells[column] == cell;
    }
    values += is_value(cell) ? 1 : 0;
    words += above_values && !is_value(cell) ? 1 : 0;
  }
  return words + values > 0 ? words >= values || (words > 0 && !repeats) : !repeats;
}

// Titles, comments and export details: rows that are narrower or emptier than the table.
std::size_t count_preamble(Rows rows) {
  const std::size_t width = usual_width(rows).first;
  const std::size_t filled = filled_cells(*std::ranges::max_element(rows, {}, filled_cells));
  std::size_t count = 0;
  for (; count + 1 < rows.size(); ++count) {
    const HeadRow& row = rows[count];
    const bool full = filled_cells(row) * 2 > filled && row.cells.size() + 1 >= width && row.cells.size() <= width + 1;
    const bool commented_header = row.cells.size() == width && !is_comment(rows[count + 1]) &&
                                  !looks_like_header(rows[count + 1], rows.subspan(count + 2));
    if (is_comment(row) ? commented_header : full) break;
  }
  return count;
}

// Without a header nothing marks the table's start, so only comments and plain titles are passed over.
std::size_t count_titles(Rows rows) {
  const std::size_t width = usual_width(rows).first;
  const auto is_title = [&](const HeadRow& row) {
    const auto& first = row.cells[0];
    if (row.cells.size() == width) return first.starts_with("# ");
    return is_comment(row) || (row.cells.size() == 1 && !is_value(first));
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(rows, is_title) - rows.begin());
}

}  // namespace

Head read_head(const HeadText& head, std::optional<char> delimiter, std::optional<bool> has_header,
               const std::vector<std::string>& names) {
  Names folded;
  for (const std::string& name : names) {
    if (has_header != false && !name.empty() && !name.starts_with('#')) folded.insert(folded_name(name));
  }
  Head result;
  result.delimiter = delimiter ? *delimiter : detect_delimiter(head, folded);
  std::vector<HeadRow>& rows = result.rows = split_head(head, result.delimiter, kHeadRows);
  if (rows.empty()) return result;

  const NamedRow named = find_named_row(rows, folded);
  std::size_t first = named.matches > 0 ? named.index : count_preamble(rows);
  if (has_header.value_or(named.matches > 0 || looks_like_header(rows[first], Rows(rows).subspan(first + 1)))) {
    result.header = std::move(rows[first++]);
  } else {
    first = count_titles(rows);
  }
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first));
  return result;
}

}  // namespace trainer
