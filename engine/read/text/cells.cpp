#include "engine/read/text/cells.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/read/text/short_decimals.h"
#include "engine/read/text/spellings.h"
#include "engine/read/text/unicode.h"

namespace trainer {
namespace {

constexpr double kMissingCell = std::numeric_limits<double>::quiet_NaN();

std::string cell_place(const Block& block, std::size_t row, u32 column) {
  return fmt::format("{}, column {}", block.place(row), in_quotes(block.file().column_name(column)));
}

// Joined files keep their byte-order marks, and a mark hides the quotes of the cell after it.
bool spells_name(std::string_view text, std::string_view name) {
  if (!text.starts_with(kByteOrderMark)) return text == name;
  text.remove_prefix(kByteOrderMark.size());
  return text == name || text == fmt::format("\"{}\"", name);
}

// One name alone proves nothing, as a column "smoker" may well hold "smoker".
void refuse_repeated_header(const Block& block, std::size_t row) {
  const Dialect& dialect = block.file().dialect();
  if (!dialect.has_header) return;
  std::size_t matches = 0;
  for (u32 column = 0; column < dialect.columns.size(); ++column) {
    const std::string& name = dialect.columns[column].name;
    if (name.empty()) continue;
    const std::string_view cell = block.column(column)[row];
    // Not decode_cell, which would refuse a bad cell in a column that nobody reads.
    if (!spells_name(normal_form(as_utf8(cell)), name)) return;
    ++matches;
  }
  if (matches < 2) return;
  fail(Fault::kData, "{} repeats the header, as when files are joined; remove it, or give the files one by one",
       block.place(row));
}

// A cell that could be read in two ways is an error even while types are being tried.
void refuse_ambiguous(const Block& block, std::size_t row, u32 column, CellType type, std::string_view text) {
  const TableFile& file = block.file();
  if (type == CellType::kDate && file.dialect().date_order == DateOrder::kUnknown && is_date(text)) {
    fail(Fault::kData,
         R"({}: nothing shows whether {} has the day or the month first; set data.date_format to "dmy" or "mdy")",
         cell_place(block, row, column), in_quotes(text));
  }
  if (type == CellType::kNumber && file.column_style(column).decimal == Decimal::kUnknown &&
      is_ambiguous_number(text)) {
    fail(Fault::kData,
         R"({}: nothing shows whether {} has a decimal or a thousands mark; set data.decimal to "." or ",")",
         cell_place(block, row, column), in_quotes(text));
  }
}

std::string_view remedy(CellType type, Role role, std::string_view text) {
  if (type == CellType::kDate && is_date(text))
    return "other dates in the file, or data.date_format, have day and month in the other order";
  if (type == CellType::kNumber && parse_number(text, Decimal::kUnknown))
    return "its decimal mark differs from the column's; see data.decimal";
  if (role == Role::kLabel) return "correct it, or use a classification objective";
  if (role == Role::kFeature)
    return "correct it, list it in data.missing, or train with the column in data.categorical";
  return "correct it";
}

template <typename OnFailure>
void parse_column(const Block& block, u32 column, CellType type, std::vector<double>& values, OnFailure on_failure) {
  const TableFile& file = block.file();
  const Decimal decimal = file.column_style(column).decimal;
  const ColumnCells cells = block.column(column);
  const auto parse_any = [&](std::size_t index) {
    const std::string_view text = trim(cells[index]);
    const auto value =
        type == CellType::kDate ? parse_date(text, file.dialect().date_order) : parse_number(text, decimal);
    if (file.is_declared_missing(text) || (!value && is_missing_number(text))) return kMissingCell;
    if (value) return *value;
    refuse_ambiguous(block, cells.row(index), column, type, text);
    on_failure(cells.row(index), text);
    return kMissingCell;
  };

  values.resize(cells.count);
  double* const out = values.data();
  if (type == CellType::kDate) {
    for (std::size_t i = 0; i < cells.count; ++i) out[i] = parse_any(i);
    return;
  }
  // While the mark is unknown only whole numbers take the fast path: it is given a byte that text never holds.
  const char mark = decimal == Decimal::kPoint ? '.' : (decimal == Decimal::kComma ? ',' : '\xFF');
  for (std::size_t first = 0; first < cells.count; first += kRunCells) {
    for (u64 left = parse_short_decimals(cells, first, mark, out + first); left != 0; left &= left - 1) {
      const std::size_t i = first + static_cast<std::size_t>(std::countr_zero(left));
      const auto value = parse_plain_number(cells[i], mark);
      out[i] = value ? *value : (cells[i].empty() ? kMissingCell : parse_any(i));
    }
  }
  for (const double stand_in : file.missing_numbers()) std::ranges::replace(values, stand_in, kMissingCell);
}

}  // namespace

void parse_cells(const Block& block, u32 column, CellType type, Role role, std::vector<double>& values) {
  parse_column(block, column, type, values, [&](std::size_t row, std::string_view text) {
    refuse_repeated_header(block, row);
    fail(Fault::kData, "{}: {} is not a {}; {}", cell_place(block, row, column), in_quotes(text),
         type == CellType::kDate ? "date" : "number", remedy(type, role, text));
  });
}

std::size_t try_cells(const Block& block, u32 column, CellType type, std::vector<double>& values) {
  std::size_t failures = 0;
  parse_column(block, column, type, values, [&](std::size_t, std::string_view) { ++failures; });
  return failures;
}

void read_role(const Block& block, u32 column, Role role, CellType type, std::span<double> values) {
  std::vector<double> parsed;
  parse_cells(block, column, type, role, parsed);
  const ColumnCells cells = block.column(column);
  if (cells.sparse) std::ranges::fill(values, 0);
  for (std::size_t i = 0; i < cells.count; ++i) {
    const std::size_t row = cells.row(i);
    const double value = values[row] = parsed[i];
    if (std::isnan(value) && role != Role::kLabel)
      fail_missing(block.place(row), block.file().column_name(column), role);
    if (std::isinf(value) || (role == Role::kWeight && value < 0)) {
      fail(Fault::kData, "{}: {} is out of range; {}", cell_place(block, row, column), in_quotes(trim(cells[i])),
           role == Role::kWeight ? "a weight must be finite and not negative" : "use a finite number");
    }
  }
}

CodedTexts read_texts(const Block& block, u32 column) {
  const TableFile& file = block.file();
  const ColumnCells cells = block.column(column);
  CodedTexts texts;
  texts.codes.resize(block.row_count());
  if (cells.sparse) texts.values.emplace_back("0");
  const auto first_code = static_cast<u32>(texts.values.size());
  const std::string& name = file.column_style(column).name;
  std::vector<u32> name_codes;
  Spellings spellings;
  for (std::size_t i = 0; i < cells.count; ++i) {
    const u32 code = texts.codes[cells.row(i)] = first_code + spellings.code_of(cells[i]);
    if (code < texts.values.size()) continue;
    std::string text = normal_form(decode_cell(block, cells.row(i), cells[i]));
    if (spells_name(text, name)) name_codes.push_back(code);
    if (file.is_declared_missing(text)) text.clear();
    text = canonical_category(std::move(text), file.column_style(column).decimal);
    texts.values.push_back(file.is_declared_missing(text) ? std::string() : std::move(text));
  }
  for (std::size_t row = 0; !name_codes.empty() && row < block.row_count(); ++row) {
    if (std::ranges::binary_search(name_codes, texts.codes[row])) refuse_repeated_header(block, row);
  }
  return texts;
}

CodedTexts read_groups(const Block& block, u32 column) {
  CodedTexts texts = read_texts(block, column);
  for (std::size_t code = 0; code < texts.values.size(); ++code) {
    if (!texts.values[code].empty()) continue;
    fail_missing(block.place(texts.first_row_with(code)), block.file().column_name(column), Role::kGroup);
  }
  return texts;
}

std::string decode_cell(const Block& block, std::size_t row, std::string_view cell) {
  const Encoding encoding = block.file().dialect().encoding;
  if (encoding != Encoding::kWindows1252 && is_utf8(cell)) return std::string(cell);
  if (encoding == Encoding::kUtf8) {
    fail(Fault::kData, "{}: {} is not valid UTF-8; see data.encoding", block.place(row), in_quotes(cell));
  }
  return from_windows_1252(cell);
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
