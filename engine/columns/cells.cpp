#include "engine/columns/cells.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/short_decimals.h"
#include "engine/columns/spellings.h"

namespace trainer {
namespace {

constexpr double kMissingCell = std::numeric_limits<double>::quiet_NaN();

std::string cell_place(const ColumnBatch& batch, std::size_t row, u32 column) {
  return fmt::format("{}, column {}", batch.place(row), in_quotes(batch.part().column_name(column)));
}

// Joined files keep their byte-order marks, and a mark hides the quotes of the cell after it.
bool spells_name(std::string_view text, std::string_view name) {
  if (!text.starts_with(kByteOrderMark)) return text == name;
  text.remove_prefix(kByteOrderMark.size());
  return text == name || text == fmt::format("\"{}\"", name);
}

// One name alone proves nothing, as a column "smoker" may well hold "smoker".
void refuse_repeated_header(const ColumnBatch& batch, std::size_t row) {
  const Heading& heading = batch.part().heading();
  if (!heading.has_header) return;
  std::size_t matches = 0;
  for (u32 column = 0; column < heading.columns.size(); ++column) {
    const std::string& name = heading.columns[column].name;
    if (name.empty() || batch.part().constant(column) != nullptr) continue;
    if (!spells_name(normal_form(batch.column(column)[row]), name)) return;
    ++matches;
  }
  if (matches < 2) return;
  fail(Fault::kData, "{} repeats the header, as when files are joined; remove it, or give the files one by one",
       batch.place(row));
}

bool has_no_value(const ColumnBatch& batch, std::size_t row) {
  const Heading& heading = batch.part().heading();
  if (!heading.has_header) return false;
  for (u32 column = 0; column < heading.columns.size(); ++column) {
    if (batch.part().constant(column) == nullptr && is_number_or_amount(trim(batch.column(column)[row]))) return false;
  }
  return true;
}

std::string remedy(const ColumnBatch& batch, std::size_t row, Role role, std::string_view text) {
  std::string advice = "correct it";
  if (role == Role::kLabel) advice += ", list it in data.missing, or use a classification objective";
  if (role == Role::kFeature) advice += ", list it in data.missing, or train with the column in data.categorical";
  if (row == 0 || has_no_value(batch, row) || folded_name(text).ends_with("total")) {
    advice += "; if the line is no row, list its start in data.comment";
  }
  return advice;
}

bool holds(Storage storage, CellType type) {
  return storage != Storage::kText && (storage >= Storage::kDay) == (type == CellType::kDate);
}

void copy_values(const ColumnCells& cells, std::vector<double>& values) {
  if (cells.storage == Storage::kNumber) return values.assign(cells.numbers, cells.numbers + cells.count);
  values.resize(cells.count);
  std::transform(cells.wholes, cells.wholes + cells.count, values.begin(), [&](i64 whole) {
    if (whole == kMissingWhole) return kMissingCell;
    if (cells.storage == Storage::kTime) return instant_of(whole, cells.ticks_per_second);
    return static_cast<double>(whole) * (cells.storage == Storage::kDay ? kSecondsPerDay : 1);
  });
}

std::string spell_cell(const ColumnCells& cells, std::size_t index) {
  if (cells.storage == Storage::kNumber)
    return std::isnan(cells.numbers[index]) ? "" : number_text(cells.numbers[index]);
  const i64 whole = cells.wholes[index];
  if (whole == kMissingWhole) return "";
  if (cells.storage == Storage::kWhole) return std::to_string(whole);
  if (cells.storage == Storage::kFlag) return whole != 0 ? "true" : "false";
  return cells.storage == Storage::kDay ? day_text(whole) : time_text(whole, cells.ticks_per_second);
}

// In a LibSVM table, a missing 0 is about the entries. The label and the query may well be 0.
bool keeps_zero(const TablePart& part, u32 column) { return part.heading().indexed && column < kFirstIndexed; }

bool is_declared_missing(const TablePart& part, u32 column, std::string_view text) {
  return part.is_declared_missing(text) && !(keeps_zero(part, column) && parse_number(text, Decimal::kPoint) == 0.0);
}

template <typename OnFailure>
void parse_column(const ColumnBatch& batch, u32 column, CellType type, CellParser& parser, std::vector<double>& values,
                  OnFailure on_failure) {
  const TablePart& part = batch.part();
  ColumnCells cells = batch.column(column);
  if (holds(cells.storage, type)) {
    copy_values(cells, values);
    if (type == CellType::kDate) return parser.take_instants(cells.storage, values);
    for (const double stand_in : part.missing_numbers()) std::ranges::replace(values, stand_in, kMissingCell);
    return;
  }
  CellBuffer spelt;
  cells = as_text(cells, spelt);
  const auto parse_any = [&](std::size_t index) {
    const std::string_view text = trim(cells[index]);
    if (const auto value = parser.parse(text)) return *value;
    // A cell that could be read in two ways is an error even while types are being tried.
    if (const std::string doubt = parser.ambiguity(text); !doubt.empty()) {
      fail(Fault::kData, "{}: {}", cell_place(batch, cells.row(index), column), doubt);
    }
    on_failure(cells.row(index), text);
    return kMissingCell;
  };

  values.resize(cells.count);
  double* const out = values.data();
  if (type == CellType::kDate) {
    for (std::size_t i = 0; i < cells.count; ++i) out[i] = parse_any(i);
    return;
  }
  const char mark = parser.plain_mark();
  for (std::size_t first = 0; first < cells.count; first += kRunCells) {
    for (u64 left = parse_short_decimals(cells, first, mark, out + first); left != 0; left &= left - 1) {
      const std::size_t i = first + static_cast<std::size_t>(std::countr_zero(left));
      const auto value = parse_plain_number(cells[i], mark);
      out[i] = value ? *value : (cells[i].empty() ? kMissingCell : parse_any(i));
    }
  }
  for (const double stand_in : part.missing_numbers()) {
    if (stand_in != 0 || !keeps_zero(part, column)) std::ranges::replace(values, stand_in, kMissingCell);
  }
  for (std::size_t i = 0; std::isfinite(parser.plain_limit()) && i < cells.count; ++i) {
    if (std::abs(out[i]) > parser.plain_limit()) out[i] = parse_any(i);
  }
}

}  // namespace

ColumnCells as_text(const ColumnCells& cells, CellBuffer& spelt) {
  if (cells.storage == Storage::kText) return cells;
  spelt.clear();
  for (std::size_t i = 0; i < cells.count; ++i) spelt.add_text(spell_cell(cells, i));
  ColumnCells text = spelt.cells();
  text.sparse = cells.sparse;
  text.rows = cells.rows;
  return text;
}

void parse_cells(const ColumnBatch& batch, u32 column, CellType type, Role role, std::vector<double>& values) {
  CellParser parser(batch.part(), column, type);
  parse_column(batch, column, type, parser, values, [&](std::size_t row, std::string_view text) {
    refuse_repeated_header(batch, row);
    std::string objection = parser.objection(text);
    if (objection.empty()) {
      objection =
          fmt::format("is not a {}; {}", type == CellType::kDate ? "date" : "number", remedy(batch, row, role, text));
    }
    fail(Fault::kData, "{}: {} {}", cell_place(batch, row, column), in_quotes(text), objection);
  });
  parser.warn_if_unlike_training();
}

std::size_t try_cells(const ColumnBatch& batch, u32 column, CellType type, std::vector<double>& values,
                      CellForms* forms) {
  CellParser parser(batch.part(), column, type);
  std::size_t failures = 0;
  parse_column(batch, column, type, parser, values, [&](std::size_t, std::string_view) { ++failures; });
  if (forms != nullptr) *forms = parser.forms();
  return failures;
}

void read_role(const ColumnBatch& batch, u32 column, Role role, CellType type, std::span<double> values) {
  std::vector<double> parsed;
  parse_cells(batch, column, type, role, parsed);
  const ColumnCells cells = batch.column(column);
  if (cells.sparse) std::ranges::fill(values, 0);
  for (std::size_t i = 0; i < cells.count; ++i) {
    const std::size_t row = cells.row(i);
    const double value = values[row] = parsed[i];
    if (std::isnan(value) && role != Role::kLabel)
      fail_missing(batch.place(row), batch.part().column_name(column), role);
    if (std::isinf(value) || (role == Role::kWeight && value < 0)) {
      CellBuffer spelt;
      fail(Fault::kData, "{}: {} is out of range; {}", cell_place(batch, row, column),
           in_quotes(trim(as_text(cells, spelt)[i])),
           role == Role::kWeight ? "a weight must be finite and not negative" : "use a finite number");
    }
  }
}

CodedTexts read_texts(const ColumnBatch& batch, u32 column) {
  const TablePart& part = batch.part();
  CellBuffer spelt;
  const ColumnCells cells = as_text(batch.column(column), spelt);
  CodedTexts texts;
  texts.codes.resize(batch.row_count());
  if (cells.sparse) texts.values.emplace_back(part.zero_is_missing() ? "" : "0");
  const auto first_code = static_cast<u32>(texts.values.size());
  const std::string& name = part.column_style(column).name;
  std::vector<u32> name_codes;
  Spellings spellings;
  for (std::size_t i = 0; i < cells.count; ++i) {
    const u32 code = texts.codes[cells.row(i)] = first_code + spellings.code_of(cells[i]);
    if (code < texts.values.size()) continue;
    std::string text = normal_form(cells[i]);
    if (spells_name(text, name)) name_codes.push_back(code);
    if (is_declared_missing(part, column, text)) text.clear();
    text = category_text(std::move(text), part.column_style(column).decimal);
    const bool is_missing = is_declared_missing(part, column, text) ||
                            (!part.missing_numbers().empty() &&
                             is_declared_missing(part, column, canonical_category(text, Decimal::kPoint)));
    texts.values.push_back(is_missing ? std::string() : std::move(text));
  }
  for (std::size_t row = 0; !name_codes.empty() && row < batch.row_count(); ++row) {
    if (std::ranges::binary_search(name_codes, texts.codes[row])) refuse_repeated_header(batch, row);
  }
  return texts;
}

CodedTexts read_groups(const ColumnBatch& batch, u32 column) {
  CodedTexts texts = read_texts(batch, column);
  for (std::size_t code = 0; code < texts.values.size(); ++code) {
    if (!texts.values[code].empty()) continue;
    fail_missing(batch.place(texts.first_row_with(code)), batch.part().column_name(column), Role::kGroup);
  }
  return texts;
}

void fail_missing(const std::string& place, const std::string& column, Role role) {
  if (role == Role::kLabel) {
    fail(Fault::kData,
         "{}: the label {} is missing; fill it in, or set data.drop_unlabelled = true to leave such rows out", place,
         in_quotes(column));
  }
  fail(Fault::kData, "{}: {} is missing, but every row needs it", place, in_quotes(column));
}

}  // namespace trainer
