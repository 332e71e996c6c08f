#include "engine/read/text/head.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "engine/base/text.h"
#include "engine/columns/dates.h"
#include "engine/columns/numbers.h"
#include "engine/columns/part.h"
#include "engine/read/text/quoting.h"

namespace trainer {
namespace {

constexpr std::size_t kSearchRows = 100;
constexpr std::size_t kHeadRows = 500;
constexpr std::size_t kMostLegendRows = 3;

using Rows = HeadRows;
using Names = std::unordered_set<std::string>;

bool is_number(std::string_view cell) {
  return parse_number(cell, Decimal::kPoint) || parse_number(cell, Decimal::kComma);
}

std::size_t filled_cells(const HeadRow& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, std::string()));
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

char detect_delimiter(const HeadText& head, RowSyntax syntax, const Names& names) {
  char best = kDelimiters.front();
  double best_score = 0;
  for (const char delimiter : kDelimiters) {
    if (head.text.find(delimiter) == std::string_view::npos) continue;
    syntax.delimiter = delimiter;
    const double score = score_delimiter(split_head(head, syntax, kSearchRows), names);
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

// A header has words above columns of numbers. Above text alone it has words that do not come again, which counts only
// if it is `likely`.
bool looks_like_header(const HeadRow& row, Rows below, bool likely = true) {
  if (counts_from_zero(row)) return true;
  std::size_t words = 0;
  std::size_t values = 0;
  bool repeats = false;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (is_missing_number(cell)) continue;
    bool above_values = false;
    bool above_numbers = false;
    for (const HeadRow& other : below.last(min<std::size_t>(below.size(), 20))) {
      if (column >= other.cells.size()) continue;
      above_values = above_values || is_value(other.cells[column]);
      above_numbers = above_numbers || is_number(other.cells[column]);
      repeats = repeats || other.cells[column] == cell;
    }
    // A column of numbers may be named for its month.
    const bool value = above_numbers ? is_number_or_amount(cell) : is_value(cell);
    values += value ? 1 : 0;
    words += above_values && !value ? 1 : 0;
  }
  if (!likely) return words > values;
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

bool is_rule(std::string_view cell) {
  return cell.size() >= 3 && cell.find_first_not_of("-=+|:, ") == std::string_view::npos;
}

// A legend has words wherever the table has values, and none of its words comes again. One word alone could be a bad
// cell, unless it is short and the row has nothing else.
bool is_legend(const HeadRow& row, Rows below, const std::vector<bool>& holds_values, const ReadOptions& options) {
  if (row.cells.size() != holds_values.size()) {
    return row.cells[0].starts_with("# ") || (row.cells.size() == 1 && is_rule(row.cells[0]));
  }
  std::size_t filled = 0;
  std::size_t words = 0;
  bool short_words = true;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (is_missing_number(cell) || std::ranges::count(options.missing, cell) > 0) continue;
    const bool like_number = is_digit(cell[0]) && cell.find_first_of("/^") == std::string::npos;
    if (is_value(cell) || (holds_values[column] && like_number)) return false;
    const auto repeats = [&](const HeadRow& other) {
      return column < other.cells.size() && other.cells[column] == cell;
    };
    if (std::ranges::any_of(below, repeats)) return false;
    ++filled;
    words += holds_values[column] ? 1 : 0;
    short_words = short_words && (cell.size() <= 6 || cell[0] == '[' || cell[0] == '(' || is_rule(cell));
  }
  return words > 1 || (words == 1 && filled == 1 && short_words && row.cells.size() > 1);
}

std::size_t count_legend(Rows rows, std::size_t width, const ReadOptions& options) {
  if (rows.size() < 2) return 0;
  const std::size_t most = min(kMostLegendRows, rows.size() - 1);
  const Rows below = rows.subspan(most);
  // Most files end the search here.
  if (std::ranges::any_of(rows[0].cells, is_number)) return 0;
  const std::vector<bool> holds_values = value_columns(below, width);
  std::size_t count = 0;
  while (count < most && is_legend(rows[count], below, holds_values, options)) ++count;
  return count;
}

RowSyntax detect_syntax(const HeadText& head, std::optional<char> delimiter, const ReadOptions& options,
                        const Names& names) {
  RowSyntax syntax{.quoting_is_guess = options.quoting.empty(), .comments = options.comment};
  if (options.quoting == "backslash") syntax.quoting = Quoting::kBackslash;
  if (options.quoting == "none") syntax.quoting = Quoting::kLiteral;
  syntax.delimiter = delimiter ? *delimiter : detect_delimiter(head, syntax, names);
  if (syntax.quoting_is_guess) syntax.quoting = detect_quoting(head, syntax);
  return syntax;
}

}  // namespace

Head read_head(const HeadText& head, std::optional<char> delimiter, const ReadOptions& options,
               const std::vector<std::string>& names) {
  Names folded;
  for (const std::string& name : names) {
    if (options.header != false && !name.empty() && !name.starts_with('#')) folded.insert(folded_name(name));
  }
  Head result;
  result.syntax = detect_syntax(head, delimiter, options, folded);
  std::vector<HeadRow>& rows = result.rows = split_head(head, result.syntax, kHeadRows);
  if (rows.size() > 1 && rows.back().end == head.text.size() && !head.whole) rows.pop_back();
  if (rows.empty()) return result;

  const NamedRow named = find_named_row(rows, folded);
  const bool likely = std::ranges::count(names, kColumnsGoByNumber) == 0;
  std::size_t first = named.matches > 0 ? named.index : count_preamble(rows);
  if (options.header.value_or(named.matches > 0 ||
                              looks_like_header(rows[first], Rows(rows).subspan(first + 1), likely))) {
    result.header = std::move(rows[first++]);
  } else {
    first = count_titles(rows);
  }
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first));
  const std::size_t width = result.header ? result.header->cells.size() : usual_width(rows).first;
  std::erase_if(rows,
                [&](const HeadRow& row) { return width > 1 && row.cells.size() == 1 && is_note_text(row.cells[0]); });
  const auto legend_end =
      rows.begin() + static_cast<std::ptrdiff_t>(result.header ? count_legend(rows, width, options) : 0);
  result.legend.assign(rows.begin(), legend_end);
  rows.erase(rows.begin(), legend_end);
  return result;
}

}  // namespace trainer
