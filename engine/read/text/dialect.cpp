#include "engine/read/text/dialect.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "engine/base/encoding.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/read/text/cell_styles.h"
#include "engine/read/text/documents.h"
#include "engine/read/text/head.h"

namespace trainer {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{64} << 10;
constexpr std::size_t kHeadLines = 8;

// Enough text for a few rows, however wide they are.
HeadText peek_head(Input& input, std::size_t offset) {
  for (std::size_t wanted = kHeadBytes;; wanted *= 4) {
    const std::string_view text = input.text->peek(offset + wanted).substr(offset, wanted);
    const auto lines = count_line_ends(text);
    if (lines == 0 && wanted >= kMaxRowBytes) {
      fail(Fault::kData, "{}: the first line is longer than the limit of {} MiB", input.name, kMaxRowBytes >> 20);
    }
    if (text.size() < wanted || lines >= kHeadLines || wanted >= kMaxRowBytes) {
      return {input.name, text, text.size() < wanted};
    }
  }
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find_first_of("\r\n")); }

std::string_view after_first_line(std::string_view text) {
  text.remove_prefix(first_line(text).size());
  return text.substr(text.starts_with("\r\n") ? 2 : min<std::size_t>(1, text.size()));
}

std::optional<char> given_delimiter(const std::string& delimiter) {
  if (delimiter.empty()) return std::nullopt;
  if (delimiter == "tab" || delimiter == "\\t") return '\t';
  if (delimiter.size() != 1 || !is_ascii(delimiter) || delimiter.find_first_of("\"\r\n") == 0) {
    fail(Fault::kUsage, "data.delimiter is {}; use one character, or \"tab\"", in_quotes(delimiter));
  }
  return delimiter[0];
}

// Passes over the byte-order mark, data.skip_lines and Excel's "sep=;" line, whose delimiter it returns.
std::optional<char> skip_prologue(Input& input, const ReadOptions& options, Dialect& dialect) {
  if (input.text->peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) dialect.data_offset = kByteOrderMark.size();
  const auto skip = [&](std::string_view text) {
    dialect.data_offset += text.size() - after_first_line(text).size();
    ++dialect.first_line;
  };
  std::string_view text = peek_head(input, dialect.data_offset).text;
  for (int line = 0; line < options.skip_lines.value_or(0) && !text.empty(); ++line) {
    require_utf8(first_line(text), input.name, dialect.first_line);
    skip(text);
    text = peek_head(input, dialect.data_offset).text;
  }
  const std::string_view line = first_line(text).substr(text.starts_with('"') ? 1 : 0);
  if (line.size() < 5 || !equals_ignoring_case(line.substr(0, 4), "sep=") || line[4] == '"') return std::nullopt;
  if (line.find_first_not_of(std::string(kDelimiters) + "\" ", 5) != std::string_view::npos) return std::nullopt;
  skip(text);
  return line[4];
}

bool is_index_name(const std::string& name) {
  return name.size() > 1 && name[0] == 'f' && std::all_of(name.begin() + 1, name.end(), is_digit);
}

// The first row with entries decides: a number, then index:value or qid:value. Failing that, the expected names do.
bool detect_libsvm(std::string_view text, bool declared, const std::vector<std::string>& names, Dialect& dialect) {
  bool has_labels = false;
  for (; !text.empty(); text = after_first_line(text)) {
    const std::string_view line = trim(first_line(text).substr(0, first_line(text).find('#')));
    if (line.empty()) continue;
    const std::size_t gap = min(line.find_first_of(" \t"), line.size());
    const std::string_view rest = trim(line.substr(gap));
    const std::string_view index = rest.substr(0, rest.find(':'));
    const bool plausible =
        parse_number(line.substr(0, gap), Decimal::kPoint) && line.find_first_of(",;|") > line.size();
    has_labels = plausible && rest.empty();
    if (has_labels) continue;
    dialect.has_queries = index == "qid";
    return declared || (plausible && index != rest && (dialect.has_queries || std::ranges::all_of(index, is_digit)));
  }
  return declared || (has_labels && std::ranges::any_of(names, is_index_name));
}

bool is_empty_column(const Head& head, std::size_t column) {
  return std::ranges::all_of(
      head.rows, [&](const HeadRow& row) { return column >= row.cells.size() || row.cells[column].empty(); });
}

// The header's cells, fitted to rows that all have a separator more or less at the end, or R's row names.
std::vector<std::string> fitted_header(const Head& head, std::string_view text) {
  std::vector<std::string> names = head.header->cells;
  if (head.rows.empty()) return names;
  const std::size_t width = head.rows[0].cells.size();
  if (!std::ranges::all_of(head.rows, [&](const HeadRow& row) { return row.cells.size() == width; })) return names;
  while (names.size() > width && names.back().empty()) names.pop_back();
  if (names.size() + 1 != width) return names;
  if (is_empty_column(head, width - 1)) {
    names.emplace_back();
  } else if (text[head.header->begin] == '"' && text[head.rows[0].begin] == '"' &&
             (head.rows.size() > 1 || std::ranges::all_of(head.rows[0].cells[0], is_digit))) {
    std::unordered_set<std::string_view> row_names;
    for (const HeadRow& row : head.rows) row_names.insert(row.cells[0]);
    if (row_names.size() == head.rows.size()) names.emplace(names.begin());
  }
  return names;
}

void name_columns(const Head& head, const HeadText& text, Dialect& dialect) {
  std::vector<std::string> names(head.header ? 0 : head.rows[0].cells.size());
  if (head.header) {
    names = fitted_header(head, text.text);
    // NumPy writes its header as a comment.
    if (names[0].starts_with("# ") && text.text[head.header->begin] == '#' && names[0].find(' ', 2) > names[0].size()) {
      names[0].erase(0, 2);
    }
  }
  std::size_t used = names.size();
  while (used > 1 && names[used - 1].empty() && is_empty_column(head, used - 1)) --used;
  dialect.columns.resize(names.size());
  std::unordered_set<std::string_view> seen;
  for (std::size_t i = 0; i < used; ++i) {
    if (i == 0 && head.header && (names[0].empty() || names[0] == "Unnamed: 0")) continue;
    std::string& name = dialect.columns[i].name = names[i].empty() ? fmt::format("#{}", i + 1) : normal_form(names[i]);
    if (!seen.insert(name).second) {
      fail(Fault::kData,
           "{}: two columns are named {}; rename one, or set data.header = false if this is a row of data", text.file,
           in_quotes(name));
    }
  }
}

// The text may end inside a letter.
void check_head(const HeadText& head, u64 first_line) {
  const std::string_view start = head.text.substr(0, 1024);
  const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  if (const auto zeros = static_cast<std::size_t>(std::ranges::count(line, '\0'));
      zeros > 1 && zeros * 4 > line.size()) {
    fail(Fault::kData, R"({}: line {} is full of zero bytes, as in UTF-16; set data.encoding, such as "utf-16le")",
         head.file, first_line);
  }
  const auto is_binary = [](char c) { return (c > 0 && c < '\b') || (c > '\r' && c < '\x1A'); };
  if (static_cast<std::size_t>(std::ranges::count_if(start, is_binary)) * 50 > start.size()) {
    fail(Fault::kData, "{} holds binary data, not a table; use CSV, LibSVM, Parquet, JSON lines or xlsx", head.file);
  }
  require_utf8(head.text.substr(0, head.whole ? head.text.size() : head.text.find_last_of("\r\n") + 1), head.file,
               first_line);
}

std::string delimiter_name(char delimiter) {
  static constexpr std::array<std::string_view, 4> kNames = {"commas", "semicolons", "tabs", "pipes"};
  const std::size_t known = kDelimiters.find(delimiter);
  return known < kNames.size() ? std::string(kNames[known]) : in_quotes({&delimiter, 1}) + " as delimiter";
}

std::string describe_table(const Dialect& dialect, u64 skipped_lines) {
  std::string text = delimiter_name(dialect.syntax.delimiter);
  if (std::ranges::count(dialect.columns, Decimal::kComma, &ColumnStyle::decimal) > 0) text += ", decimal commas";
  if (dialect.syntax.quoting == Quoting::kBackslash) text += ", quotes after backslashes";
  if (dialect.syntax.quoting == Quoting::kWithinLine) text += ", stray quotes kept";
  if (dialect.date_order == DateOrder::kDayFirst) text += ", day before month";
  if (dialect.date_order == DateOrder::kMonthFirst) text += ", month before day";
  if (skipped_lines > 0) text += fmt::format(", {} line{} skipped", skipped_lines, skipped_lines > 1 ? "s" : "");
  text += dialect.has_header ? ", header" : ", no header";
  if (dialect.columns.front().name.empty()) text += ", row index ignored";
  return text;
}

// `dialect` has just passed the header.
void skip_legend(const Head& head, Dialect& dialect) {
  const u64 line_zero = dialect.first_line - head.header->line - head.header->line_count;
  const u64 first = line_zero + head.legend.front().line;
  const u64 end = line_zero + head.legend.back().line + head.legend.back().line_count;
  dialect.legend = head.legend.front().cells;
  dialect.legend_place =
      end == first + 1 ? fmt::format("line {}", first) : fmt::format("lines {} to {}", first, end - 1);
  dialect.legend_line = std::exchange(dialect.first_line, end);
  dialect.legend_offset = dialect.data_offset;
  dialect.data_offset += head.legend.back().end - head.header->end;
}

void detect_table(const HeadText& text, const ReadOptions& options, std::optional<char> delimiter,
                  const std::vector<std::string>& names, Dialect& dialect) {
  const Head head = read_head(text, delimiter, options, names);
  if (!head.header && head.rows.empty()) return;
  dialect.syntax = head.syntax;
  dialect.is_delimited = true;
  dialect.delimiter = head.syntax.delimiter;
  dialect.has_header = head.header.has_value();
  name_columns(head, text, dialect);
  detect_cell_styles(head.rows, options, dialect);
  dialect.syntax.width = dialect.columns.size();
  dialect.syntax.every_line_is_row = dialect.columns.size() == 1;
  if (!head.rows.empty()) dialect.row_bytes = (head.rows.back().end - head.rows[0].begin) / head.rows.size();

  const HeadRow& top = head.header ? *head.header : head.rows[0];
  if (top.end == text.text.size() && !text.whole) {
    fail(Fault::kData, "{}: line {} opens a quote that is not closed", text.file, dialect.first_line + top.line);
  }
  dialect.description = describe_table(dialect, dialect.first_line - 1 + top.line);
  dialect.data_offset += head.header ? top.end : top.begin;
  dialect.first_line += top.line + (head.header ? top.line_count : 0);
  if (!head.legend.empty()) skip_legend(head, dialect);
}

}  // namespace

std::size_t Dialect::chunk_bytes() const {
  constexpr std::size_t kRows = 256;
  return std::clamp<std::size_t>(row_bytes * kRows, indexed ? 2 << 20 : 256 << 10, 8 << 20);
}

Dialect detect_dialect(Input& input, const ReadOptions& options, const std::vector<std::string>& names) {
  Dialect dialect;
  dialect.name = input.name;
  dialect.dates = make_date_style(options.date_format, options.time_zone);
  dialect.date_order = dialect.dates.order;
  std::optional<char> delimiter = skip_prologue(input, options, dialect);
  if (!options.delimiter.empty()) delimiter = given_delimiter(options.delimiter);
  const HeadText text = peek_head(input, dialect.data_offset);
  check_head(text, dialect.first_line);
  refuse_documents(text);
  if (options.format != "csv" && detect_libsvm(text.text, options.format == "libsvm", names, dialect)) {
    dialect.syntax = {.delimiter = ' ', .libsvm = true, .comments = options.comment};
    dialect.indexed = true;
    dialect.columns = {{.name = "label"}, {.name = dialect.has_queries ? "qid" : ""}};
    dialect.row_bytes = text.text.size() / static_cast<std::size_t>(std::ranges::count(text.text, '\n') + 1) + 1;
    dialect.description = dialect.has_queries ? "LibSVM with qid" : "LibSVM";
  } else {
    detect_table(text, options, delimiter, names, dialect);
    dialect.description = input.encoding + ", " + dialect.description;
  }
  if (!input.compression.empty()) dialect.description = input.compression + ", " + dialect.description;
  if (dialect.indexed) {
    dialect.hint = ", and \"fN\" for index N";
  } else if (!dialect.has_header || std::ranges::count(dialect.columns, std::string(), &ColumnStyle::name) + 1 >=
                                        std::ssize(dialect.columns)) {
    dialect.hint =
        fmt::format(" (read as {}; data.header, data.delimiter and data.skip_lines change that)", dialect.description);
  }
  return dialect;
}

}  // namespace trainer
