#include "engine/read/text/text_batch.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/read/text/quoting.h"

namespace trainer {
namespace {

constexpr std::string_view kQuotingAdvice =
    R"(set data.quoting to "none" if quotes are only characters, or to "backslash" if that escapes them)";

// The words of one LibSVM line, up to its comment.
class Words {
 public:
  Words(const PaddedText& text, u32 line_begin) : text_(text.data()), at_(line_begin) {}

  // Empty at the end.
  CellSpan next() {
    while (text_[at_] == ' ' || text_[at_] == '\t') ++at_;
    const u32 begin = at_;
    while (static_cast<unsigned char>(text_[at_]) > '#' || !ends_word(text_[at_])) ++at_;
    return {begin, at_};
  }

  // Moves `word` past "INDEX:" and returns the index, or returns kNone.
  u32 take_index(CellSpan& word) const {
    u32 index = 0;
    const char* const end = text_ + word.end;
    const auto [colon, error] = std::from_chars(text_ + word.begin, end, index);
    if (error != std::errc() || end - colon < 2 || *colon != ':') return kNone;
    word.begin = static_cast<u32>(colon + 1 - text_);
    return index;
  }

  [[nodiscard]] std::string_view view(CellSpan word) const { return {text_ + word.begin, word.end - word.begin}; }
  [[nodiscard]] u32 position() const { return at_; }

 private:
  static bool ends_word(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '#'; }

  const char* text_;
  u32 at_;
};

}  // namespace

void TextBatch::split(std::span<const u32> wanted, u32 first_row, std::span<std::string> faults) {
  if (faults.empty()) require_utf8({text_.data(), text_.size()}, dialect_.name, first_line_);
  lines_.clear();
  entries_.clear();
  const RowSyntax& syntax = dialect_.syntax;
  const std::size_t width = dialect_.columns.size();
  u64 line = first_line_;
  for (u32 at = 0, row = first_row; at < text_.size() && (wanted.empty() || row_count() < wanted.size());) {
    const bool blank = !is_row(kind_of_line(text_, at, syntax));
    RowEnd end;
    if (blank || (!wanted.empty() && wanted[row_count()] != row)) {
      end = skip_row(text_, at, syntax);
    } else {
      lines_.push_back(line);
      const std::size_t room = row_count() * width + kWindowBytes;
      if (cells_.size() < room) cells_.resize(room + room / 2);
      if (faults.empty()) {
        end = syntax.libsvm ? split_libsvm(at) : split_delimited(at);
      } else {
        end = split_or_note_fault(at, faults[row_count() - 1]);
      }
    }
    row += blank ? 0 : 1;
    line += end.line_count;
    at = end.next;
  }
  if (syntax.libsvm) sort_entries();
}

RowEnd TextBatch::split_or_note_fault(u32 row_begin, std::string& fault) {
  // Before the row is split, which may change its text.
  const RowEnd end = skip_row(text_, row_begin, dialect_.syntax);
  const std::size_t entry_count = entries_.size();
  try {
    require_utf8({text_.data() + row_begin, min(end.next, text_.size()) - row_begin}, dialect_.name, lines_.back());
    dialect_.syntax.libsvm ? split_libsvm(row_begin) : split_delimited(row_begin);
    const std::span own = std::span(entries_).subspan(entry_count);
    std::ranges::sort(own, {}, &Entry::index);
    if (const auto twice = std::ranges::adjacent_find(own, {}, &Entry::index); twice != own.end()) {
      fail(Fault::kData, "{}: index {} comes twice", place(row_count() - 1), twice->index);
    }
  } catch (const Error& error) {
    fault = error.what();
    entries_.resize(entry_count);
    const std::size_t width = dialect_.columns.size();
    std::fill_n(&cells_[(row_count() - 1) * width], width, CellSpan{0, 0});
  }
  return end;
}

RowEnd TextBatch::split_delimited(u32 row_begin) {
  const std::size_t width = dialect_.columns.size();
  const std::size_t row = row_count() - 1;
  const std::span cells = std::span(cells_).subspan(row * width, width + kWindowBytes);
  const SplitRow split = split_row(text_, row_begin, dialect_.syntax, cells);
  if (split.fault == RowFault::kOpenQuote) {
    fail(Fault::kData, "{}: cell {} opens a quote that is never closed; the file may be cut short; {}", place(row),
         split.cell_count, kQuotingAdvice);
  }
  if (split.fault == RowFault::kTextAfterQuote) {
    fail(Fault::kData, "{}: cell {} goes on after its closing quote; write a quote inside a quoted cell as \"\"; {}",
         place(row), split.cell_count, kQuotingAdvice);
  }
  if (split.cell_count != width) {
    std::string remedy = split.cell_count > width ? "; put a cell that holds the delimiter in quotes"
                         : split.end.complete     ? ""
                                                  : "; the file may be cut short";
    if (split.cell_count == width + 1 && dialect_.has_header && lines_[row] == dialect_.first_line) {
      remedy += ", or if the rows begin with an index, begin the header with a delimiter";
    }
    const std::string_view line(text_.data() + row_begin, split.end.next - row_begin);
    if (line.find('"') != std::string_view::npos) remedy.append("; ").append(kQuotingAdvice);
    if (split.cell_count < width || line.starts_with('#'))
      remedy += "; if the line is no row, list its start in data.comment";
    fail(Fault::kData, "{} has {} cell{}, but {} has {}{}", place(row), split.cell_count,
         split.cell_count == 1 ? "" : "s", dialect_.has_header ? "the header" : "the first row", width, remedy);
  }
  if (split.end.line_count > 1 && dialect_.syntax.quoting_is_guess)
    refuse_swallowed_rows(cells.first(width), split.end);
  const auto too_long = [](CellSpan cell) { return cell.end - cell.begin > kMaxCellBytes; };
  if (too_long({row_begin, split.end.next}) && std::ranges::any_of(cells.first(width), too_long)) {
    fail(Fault::kData, "{} has a cell longer than the limit of {} MiB", place(row), kMaxCellBytes >> 20);
  }
  return split.end;
}

void TextBatch::refuse_swallowed_rows(std::span<const CellSpan> cells, RowEnd end) const {
  std::vector<std::string_view> texts;
  for (const CellSpan cell : cells) texts.emplace_back(text_.data() + cell.begin, cell.end - cell.begin);
  if (!swallows_rows(texts, dialect_.syntax.delimiter, dialect_.holds_values)) return;
  fail(
      Fault::kData,
      R"({} opens a quoted cell of {} lines, each of which looks like a row; set data.quoting to "none" if they are rows, or to "double" if they are one cell)",
      place(row_count() - 1), end.line_count);
}

RowEnd TextBatch::split_libsvm(u32 row_begin) {
  const auto row = static_cast<u32>(row_count() - 1);
  const std::span cells = std::span(cells_).subspan(std::size_t{row} * kFirstIndexed);
  Words words(text_, row_begin);
  cells[kIndexedLabel] = words.next();
  CellSpan word = words.next();
  const bool has_query = words.view(word).starts_with("qid:");
  if (has_query != dialect_.has_queries) {
    fail(Fault::kData, "{}: either every row needs a qid or none may have one", place(row));
  }
  cells[kIndexedQuery] = {has_query ? word.begin + 4 : word.end, word.end};
  for (word = has_query ? words.next() : word; word.begin < word.end; word = words.next()) {
    const u32 index = words.take_index(word);
    if (index == kNone) fail(Fault::kData, "{}: {} is not index:value", place(row), in_quotes(words.view(word)));
    if (index > kMaxColumns) {
      fail(Fault::kData, "{}: index {} is above the limit of {} columns", place(row), index, kMaxColumns);
    }
    entries_.push_back({index, row, word});
  }
  return skip_line(text_, words.position());
}

void TextBatch::sort_entries() {
  // Kept for the next rows, and cleared only where it is set: the cost follows the entries, not the highest index.
  for (const u32 index : indices_) spans_[index] = {};
  indices_.clear();
  for (const Entry& entry : entries_) {
    if (entry.index >= spans_.size()) spans_.resize(std::size_t{entry.index} + 1);
    if (spans_[entry.index].end++ == 0) indices_.push_back(entry.index);
  }
  std::ranges::sort(indices_);
  u32 total = 0;
  for (const u32 index : indices_) {
    const u32 count = spans_[index].end;
    spans_[index] = {total, total};
    total += count;
  }
  entry_cells_.resize(entries_.size());
  entry_rows_.resize(entries_.size());
  for (const Entry& entry : entries_) {
    CellSpan& span = spans_[entry.index];
    if (span.end > span.begin && entry_rows_[span.end - 1] == entry.row) {
      fail(Fault::kData, "{}: index {} comes twice", place(entry.row), entry.index);
    }
    entry_cells_[span.end] = entry.value;
    entry_rows_[span.end++] = entry.row;
  }
}

ColumnCells TextBatch::own_column(u32 column) const {
  const std::size_t width = dialect_.columns.size();
  if (column < width) {
    return {.count = row_count(),
            .text = text_.data(),
            .first = row_count() > 0 ? &cells_[column] : nullptr,
            .stride = width};
  }
  const CellSpan span = column - kFirstIndexed < spans_.size() ? spans_[column - kFirstIndexed] : CellSpan{};
  const u32 first = span.begin;
  const u32 count = span.end - first;
  return {.count = count,
          .text = text_.data(),
          .first = entry_cells_.data() + first,
          .sparse = true,
          .rows = {entry_rows_.data() + first, count}};
}

std::string TextBatch::place(std::size_t row) const { return fmt::format("{}: line {}", dialect_.name, lines_[row]); }

IndexRange find_index_range(const PaddedText& text, u32 begin, u32 end) {
  IndexRange range;
  while (begin < end) {
    Words words(text, begin);
    for (CellSpan word = words.next(); word.begin < word.end; word = words.next()) {
      const u32 index = words.take_index(word);
      if (index <= kMaxColumns) range = {min(range.lowest, index), max(range.highest, index)};
    }
    begin = skip_line(text, words.position()).next;
  }
  return range;
}

}  // namespace trainer
