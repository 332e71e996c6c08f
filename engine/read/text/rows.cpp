#include "engine/read/text/rows.h"

#include <bit>

namespace trainer {
namespace {

constexpr char kEndOfFileMark = '\x1A';  // left by DOS programs

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

template <typename... Chars>
[[gnu::always_inline]] inline u32 find_line_end_or(const PaddedText& text, u32 at, Chars... others) {
  for (;; at += kWindowBytes) {
    const u64 found = find_bytes(text.data() + at, '\n', '\r', others...);
    if (found != 0) return at + static_cast<u32>(std::countr_zero(found));
  }
}

// `at` is a line end or the end of the text.
[[gnu::always_inline]] inline RowEnd end_row(const PaddedText& text, u32 at, u32 line_count) {
  const bool has_return = text.data()[at] == '\r';
  const u32 next = at + (has_return && text.data()[at + 1] == '\n' ? 2 : 1);
  return {min(next, text.size()), line_count, next <= text.size()};
}

bool opens_cell(const PaddedText& text, u32 row_begin, u32 quote, char delimiter) {
  for (u32 at = quote; at > row_begin && text.data()[at - 1] != delimiter; --at) {
    if (text.data()[at - 1] != ' ') return false;
  }
  return true;
}

struct Quoted {
  u32 close = 0;  // the text's size if the quote is never closed
  u32 line_ends = 0;
  bool has_escapes = false;
};

Quoted find_closing_quote(const PaddedText& text, u32 open) {
  Quoted quoted;
  const char* const bytes = text.data();
  for (u32 at = open + 1;; ++at) {
    at = find_line_end_or(text, at, '"');
    quoted.close = at;
    if (at == text.size() || (bytes[at] == '"' && bytes[at + 1] != '"')) return quoted;
    if (bytes[at] == '"') {
      quoted.has_escapes = true;
      ++at;
    } else if (bytes[at] == '\r' || bytes[at - 1] != '\r') {
      ++quoted.line_ends;
    }
  }
}

u32 unescape(char* bytes, CellSpan cell) {
  u32 end = cell.begin;
  for (u32 at = cell.begin; at < cell.end; at += bytes[at] == '"' ? 2 : 1) bytes[end++] = bytes[at];
  return end;
}

class RowSplitter {
 public:
  RowSplitter(PaddedText& text, u32 row_begin, char delimiter, std::span<CellSpan> cells)
      : text_(text), cells_(cells), delimiter_(delimiter), cell_begin_(row_begin) {}

  SplitRow split() {
    for (u32 at = cell_begin_;; ++at) {
      at = take_plain_cells(at);
      if (text_.data()[at] != '"') return finish({cell_begin_, at}, at);
      if (!opens_cell(text_, cell_begin_, at, delimiter_)) continue;

      const Quoted quoted = find_closing_quote(text_, at);
      line_count_ += quoted.line_ends;
      CellSpan cell{at + 1, quoted.close};
      if (quoted.close == text_.size()) return finish(cell, quoted.close, RowFault::kOpenQuote);
      at = quoted.close + 1;
      while (text_.data()[at] == ' ' && delimiter_ != ' ') ++at;
      if (text_.data()[at] != delimiter_ && !is_line_end(text_.data()[at])) {
        // In `"Big" deal` the quotes are just text, unless they have swallowed other cells.
        const std::string_view inside(text_.data() + cell.begin, cell.end - cell.begin);
        if (quoted.line_ends > 0 || inside.find(delimiter_) != std::string_view::npos) {
          return finish(cell, find_line_end_or(text_, at), RowFault::kTextAfterQuote);
        }
        at = quoted.close;
        continue;
      }
      if (quoted.has_escapes) cell.end = unescape(text_.data(), cell);
      if (text_.data()[at] != delimiter_) return finish(cell, at);
      add(cell);
      cell_begin_ = at + 1;
    }
  }

 private:
  // Takes the cells that end before the next quote or line end, and returns where that is.
  u32 take_plain_cells(u32 at) {
    if (text_.data()[at] == '"') return at;
    u32 begin = cell_begin_;
    for (;; at += kWindowBytes) {
      const u64 stops = find_bytes(text_.data() + at, '\n', '\r', '"');
      u64 delimiters = find_bytes(text_.data() + at, delimiter_) & (stops - 1) & ~stops;
      // Cells past the room are counted, and written over the spare ones.
      CellSpan* const first = &cells_[min(count_, cells_.size() - kWindowBytes)];
      CellSpan* out = first;
      for (; delimiters != 0; delimiters &= delimiters - 1) {
        const u32 end = at + static_cast<u32>(std::countr_zero(delimiters));
        *out++ = {begin, end};
        begin = end + 1;
      }
      count_ += static_cast<std::size_t>(out - first);
      if (stops == 0) continue;
      cell_begin_ = begin;
      return at + static_cast<u32>(std::countr_zero(stops));
    }
  }

  void add(CellSpan cell) { cells_[min(count_++, cells_.size() - 1)] = cell; }

  SplitRow finish(CellSpan last, u32 line_end, RowFault fault = RowFault::kNoFault) {
    add(last);
    return {end_row(text_, line_end, line_count_), count_, fault};
  }

  PaddedText& text_;
  std::span<CellSpan> cells_;
  char delimiter_;
  u32 cell_begin_;
  std::size_t count_ = 0;
  u32 line_count_ = 1;
};

}  // namespace

RowEnd skip_line(const PaddedText& text, u32 at) { return end_row(text, find_line_end_or(text, at), 1); }

RowEnd skip_row(const PaddedText& text, u32 row_begin, RowSyntax syntax) {
  if (syntax.libsvm) return skip_line(text, row_begin);
  u32 line_count = 1;
  for (u32 at = row_begin;; ++at) {
    at = find_line_end_or(text, at, '"');
    if (text.data()[at] != '"') return end_row(text, at, line_count);
    if (!opens_cell(text, row_begin, at, syntax.delimiter)) continue;
    const Quoted quoted = find_closing_quote(text, at);
    line_count += quoted.line_ends;
    at = quoted.close;
    if (at == text.size()) return end_row(text, at, line_count);
  }
}

bool is_blank_row(const PaddedText& text, u32 row_begin, RowSyntax syntax) {
  if (syntax.every_line_is_row) return false;
  const char* at = text.data() + row_begin;
  for (;; ++at) {
    if (at[0] == '"' && at[1] == '"' && at[2] != '"') {
      ++at;
    } else if (*at != syntax.delimiter && *at != ' ' && *at != '\t' && *at != kEndOfFileMark) {
      return is_line_end(*at) || (syntax.libsvm && *at == '#');
    }
  }
}

SplitRow split_row(PaddedText& text, u32 row_begin, char delimiter, std::span<CellSpan> cells) {
  return RowSplitter(text, row_begin, delimiter, cells).split();
}

}  // namespace trainer
