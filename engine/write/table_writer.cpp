#include "engine/write/table_writer.h"

#include <algorithm>
#include <unordered_set>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/write/formats.h"

namespace trainer {
namespace {

// Digits with decimal and thousands marks of any convention, and perhaps an exponent; or infinity.
bool is_unsigned_number(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text == "inf" || text == "Inf" || text == "INF" || text == "infinity" || text == "Infinity") return true;
  const std::string_view mantissa = text.substr(0, text.find_first_not_of("0123456789.,' "));
  if (mantissa.find_first_of(kDigits) == std::string_view::npos) return false;
  text.remove_prefix(mantissa.size());
  if (text.empty()) return true;
  if (text.front() != 'e' && text.front() != 'E') return false;
  text.remove_prefix(1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

}  // namespace

bool is_formula(std::string_view cell) {
  // Spreadsheets may trim a cell before they look at it.
  cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\r\n")));
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  return cell.size() > 1 && (cell.front() == '+' || cell.front() == '-') && !is_unsigned_number(cell.substr(1));
}

std::string csv_cell(std::string_view cell, bool verbatim) {
  std::string text = !verbatim && is_formula(cell) ? "'" : "";
  text += cell;
  // Semicolons and tabs are quoted too, or a spreadsheet that splits there could find a formula in a part.
  return cell.find_first_of(",\"\r\n;\t") == std::string_view::npos ? text : between_marks(text, '"');
}

OutputStyle output_style(const std::string& path, const std::string& format) {
  std::string name = lower_case(format.empty() ? path.substr(path.rfind('/') + 1) : "." + format);
  const auto take_ending = [&] {
    const std::size_t point = std::min(name.rfind('.'), name.size());
    std::string ending = name.substr(point);
    name.resize(point);
    return ending;
  };
  OutputStyle style;
  std::string ending = take_ending();
  if (ending == ".gz" || ending == ".zst") {
    style.packing = ending == ".gz" ? Packing::kGzip : Packing::kZstd;
    ending = take_ending();
  }
  if (ending == ".jsonl" || ending == ".ndjson") style.format = OutputFormat::kJsonLines;
  if (ending == ".parquet" || ending == ".pq") style.format = OutputFormat::kParquet;
  if ((!ending.empty() && has_word(".xlsx .xls .zip .bz2 .xz .feather .arrow", ending)) ||
      (style.format == OutputFormat::kParquet && style.packing != Packing::kPlain)) {
    fail(Fault::kUsage, "{} cannot be written as its name says; use .csv, .jsonl, either with .gz or .zst, or .parquet",
         path);
  }
  return style;
}

std::unique_ptr<TableWriter> make_table_writer(const std::vector<OutputColumn>& columns, OutputStyle style,
                                               AtomicFile& file) {
  std::unordered_set<std::string_view> seen;
  for (const OutputColumn& column : columns) {
    if (seen.insert(column.name).second) continue;
    if (style.format != OutputFormat::kCsv) {
      fail(Fault::kUsage, "the output would have two columns named {}; keep other columns, or write CSV",
           in_quotes(column.name));
    }
    warn(Fault::kUsage, "the output has two columns named \"{}\"", column.name);
  }
  if (style.format == OutputFormat::kParquet) return make_parquet_writer(columns, file);
  return make_text_writer(columns, style, file);
}

}  // namespace trainer
