#include "engine/read/text/cell_styles.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/columns/calendar.h"
#include "engine/columns/measure.h"

namespace trainer {
namespace {

// What the first cells of a column say about it.
struct Evidence {
  std::size_t filled = 0;
  std::size_t numbers = 0;
  std::size_t dates = 0;
  std::size_t numbers_as_dates = 0;  // by data.date_format
  std::size_t words = 0;             // without a digit
  std::size_t measures = 0;          // as in 12,5 kg
  MarkEvidence marks;
  MarkEvidence measure_marks;
  bool booleans = false;
  bool ambiguous_dates = false;
  DateOrder date_order = DateOrder::kUnknown;

  void add(std::string_view cell, const DateStyle& style) {
    constexpr std::size_t kLeastDateDigits = 6;
    if (is_missing_number(cell)) return;
    ++filled;
    if (marks.add(cell)) {
      ++numbers;
      booleans = booleans || parse_boolean(cell);
      const bool may_be_date =
          !style.pattern.empty() && cell.size() >= kLeastDateDigits && numbers_as_dates + 1 == numbers;
      numbers_as_dates += may_be_date && match_pattern(cell, style.pattern) ? 1 : 0;
    } else if (is_date(cell, style)) {
      ++dates;
      ambiguous_dates = ambiguous_dates || needs_date_order(cell);
      if (date_order == DateOrder::kUnknown) date_order = date_order_shown(cell);
    } else if (const auto amount = split_measure(cell)) {
      ++measures;
      measure_marks.add(amount->digits);
    } else {
      words += std::ranges::none_of(cell, is_digit) ? 1 : 0;
    }
  }

  [[nodiscard]] CellType type() const {
    if (numbers > 0 && numbers_as_dates == numbers && numbers + dates == filled) return CellType::kDate;
    if (numbers * 2 >= filled) return CellType::kNumber;
    return dates * 2 > filled ? CellType::kDate : CellType::kText;
  }
  // Words may yet prove to stand for missing cells.
  [[nodiscard]] bool numeric() const { return type() != CellType::kDate && numbers * 10 >= (filled - words) * 9; }
  [[nodiscard]] Decimal decimal() const { return numeric() ? marks.decimal() : Decimal::kUnknown; }

  // A file may have both marks, so data.decimal gives way where a column plainly has the other.
  [[nodiscard]] Decimal decimal_under(Decimal given) const {
    const std::size_t agreeing = given == Decimal::kComma ? marks.only_comma : marks.only_point;
    const bool overruled = numeric() && agreeing == 0 && (marks.only_point + marks.only_comma) * 20 > marks.ambiguous;
    return overruled ? marks.decimal() : given;
  }
};

// The mark for columns that do not show their own. Semicolons come with either, so they settle nothing.
Decimal usual_decimal(const std::vector<Evidence>& columns, Dialect& dialect) {
  const auto any_shows = [&](Decimal decimal) { return std::ranges::count(columns, decimal, &Evidence::decimal) > 0; };
  const bool points = any_shows(Decimal::kPoint);
  const bool commas = any_shows(Decimal::kComma);
  dialect.mixes_decimals = points && commas;
  if (points != commas) dialect.decimal = points ? Decimal::kPoint : Decimal::kComma;
  if (points || commas) return dialect.decimal;
  const bool lone_points = std::ranges::any_of(
      columns, [](const Evidence& seen) { return seen.numeric() && seen.marks.ambiguous_mark == '.'; });
  return dialect.delimiter == ',' || (dialect.delimiter != ';' && lone_points) ? Decimal::kPoint : Decimal::kUnknown;
}

void choose_decimal(const Evidence& seen, const std::string& given, Decimal usual, char delimiter,
                    ColumnStyle& column) {
  if (!given.empty()) {
    column.decimal = seen.decimal_under(given == "," ? Decimal::kComma : Decimal::kPoint);
    column.decimal_is_settled = true;
    column.decimal_is_notable = delimiter != ',' || seen.marks.groups_by_comma;
    return;
  }
  if (seen.measures > 0 && seen.measures == seen.filled) {
    const Decimal shown = seen.measure_marks.decimal();
    column.decimal_is_settled = shown != Decimal::kUnknown;
    // Where no cell has a mark that could be misread, the usual one of a text column stays.
    if (column.decimal_is_settled || seen.measure_marks.ambiguous > 0)
      column.decimal = column.decimal_is_settled ? shown : usual;
    column.decimal_is_notable = seen.measure_marks.groups_by_comma;
  }
  if (seen.type() != CellType::kNumber && !(seen.numeric() && seen.numbers > 0)) return;
  column.decimal_is_settled = seen.decimal() != Decimal::kUnknown;
  column.decimal = column.decimal_is_settled ? seen.decimal() : usual;
  column.ambiguous_mark = seen.marks.ambiguous_mark;
  column.decimal_is_notable =
      seen.marks.groups_by_comma || (delimiter == ';' && seen.marks.ambiguous > 0 && seen.marks.has_thousands);
}

}  // namespace

void detect_cell_styles(HeadRows rows, const ReadOptions& options, Dialect& dialect) {
  std::vector<Evidence> evidence(dialect.columns.size());
  for (const HeadRow& row : rows) {
    for (std::size_t i = 0; i < min(row.cells.size(), evidence.size()); ++i)
      evidence[i].add(trim(row.cells[i]), dialect.dates);
  }
  const Decimal usual = usual_decimal(evidence, dialect);
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    const Evidence& seen = evidence[i];
    ColumnStyle& column = dialect.columns[i];
    column.likely_type = seen.type();
    column.has_booleans = seen.booleans;
    choose_decimal(seen, options.decimal, usual, dialect.delimiter, column);
    dialect.holds_values.push_back(seen.filled > 0 && seen.type() != CellType::kText);
    if (seen.dates * 2 <= seen.filled - seen.words) continue;
    if (dialect.date_order == DateOrder::kUnknown) dialect.date_order = seen.date_order;
    dialect.has_ambiguous_dates = dialect.has_ambiguous_dates || seen.ambiguous_dates;
  }
  if (dialect.date_order != DateOrder::kUnknown) dialect.has_ambiguous_dates = false;
}

}  // namespace trainer
