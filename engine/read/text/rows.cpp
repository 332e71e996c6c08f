#include "engine/read/text/rows.h"
#include "engine/base/text.h"

#include <algorithm>
#include <bit>
#include <optional>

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

// Where the cell ends if only spaces follow the quote; else some other byte.
u32 after_quote(const PaddedText& text, u32 close, char delimiter) {
  u32 at = close + 1;
  while (text.data()[at] == ' ' && delimiter != ' ') ++at;
  return at;
}

bool closes_cell(const PaddedText& text, u32 close, char delimiter) {
  if (close == text.size() || text.data()[close] != '"') return false;
  const char next = text.data()[after_quote(text, close, delimiter)];
  return next == delimiter || is_line_end(next);
}

struct Quoted {
  u32 close = 0;  // the text's size if the quote is never closed
  u32 line_ends = 0;
  bool has_escapes = false;
  bool by_backslash = false;
};

bool is_escape(const char* at, bool by_backslash) {
  return at[0] == '"' ? at[1] == '"' : by_backslash && at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
}

// Under kWithinLine it stops at a line end.
template <Quoting Kind>
[[gnu::always_inline]] inline Quoted find_closing_quote(const PaddedText& text, u32 open) {
  constexpr bool kByBackslash = Kind == Quoting::kBackslash;
  Quoted quoted{.by_backslash = kByBackslash};
  const char* const bytes = text.data();
  for (u32 at = open + 1;; ++at) {
    at = kByBackslash ? find_line_end_or(text, at, '"', '\\') : find_line_end_or(text, at, '"');
    quoted.close = at;
    if (at == text.size()) return quoted;
    if (is_escape(bytes + at, kByBackslash)) {
      quoted.has_escapes = true;
      ++at;
    } else if (bytes[at] == '"' || Kind == Quoting::kWithinLine) {
      return quoted;
    } else if (bytes[at] == '\r' || (bytes[at] == '\n' && bytes[at - 1] != '\r')) {
      ++quoted.line_ends;
    }
  }
}

[[gnu::noinline]] std::optional<Quoted> find_unusual_cell(const PaddedText& text, u32 open, const RowSyntax& syntax) {
  if (syntax.quoting == Quoting::kLiteral) return std::nullopt;
  if (syntax.quoting == Quoting::kBackslash) return find_closing_quote<Quoting::kBackslash>(text, open);
  if (syntax.quoting == Quoting::kWithinLine) {
    const Quoted quoted = find_closing_quote<Quoting::kWithinLine>(text, open);
    return closes_cell(text, quoted.close, syntax.delimiter) ? std::optional(quoted) : std::nullopt;
  }
  // RFC 4180 has no reading of "15\" screen".
  const Quoted doubled = find_closing_quote<Quoting::kDouble>(text, open);
  if (!syntax.quoting_is_guess || closes_cell(text, doubled.close, syntax.delimiter)) return doubled;
  const Quoted escaped = find_closing_quote<Quoting::kBackslash>(text, open);
  return escaped.close == text.size() || closes_cell(text, escaped.close, syntax.delimiter) ? escaped : doubled;
}

// Nothing if the quote at `open` is only a character.
[[gnu::always_inline]] inline std::optional<Quoted> find_quoted_cell(const PaddedText& text, u32 begin, u32 open,
                                                                     const RowSyntax& syntax) {
  if (!opens_cell(text, begin, open, syntax.delimiter)) return std::nullopt;
  if (syntax.quoting == Quoting::kDouble) {
    const Quoted quoted = find_closing_quote<Quoting::kDouble>(text, open);
    if (text.data()[quoted.close - 1] != '\\') return quoted;
  }
  return find_unusual_cell(text, open, syntax);
}

u32 unescape(char* bytes, CellSpan cell, bool by_backslash) {
  u32 end = cell.begin;
  for (u32 at = cell.begin; at < cell.end; ++at) {
    at += is_escape(bytes + at, by_backslash) ? 1 : 0;
    bytes[end++] = bytes[at];
  }
  return end;
}

[[gnu::noinline]] bool is_note_line(const PaddedText& text, u32 row_begin, const RowSyntax& syntax) {
  std::string_view line(text.data() + row_begin, find_line_end_or(text, row_begin) - row_begin);
  if (syntax.width > 1 && line.find(syntax.delimiter) == std::string_view::npos && is_note_text(line)) return true;
  return std::ranges::any_of(syntax.comments, [&](const std::string& start) {
    return !start.empty() && (line.starts_with(start) || (line.starts_with('"') && line.substr(1).starts_with(start)));
  });
}

[[gnu::always_inline]] inline bool is_note(const PaddedText& text, u32 row_begin, const RowSyntax& syntax) {
  const char first = text.data()[row_begin];
  return (first == '#' || first == '(' || first == '`' || !syntax.comments.empty()) &&
         is_note_line(text, row_begin, syntax);
}

[[gnu::noinline]] RowEnd skip_quoted_row(const PaddedText& text, u32 row_begin, u32 first_quote,
                                         const RowSyntax& syntax) {
  u32 line_count = 1;
  for (u32 at = first_quote;; at = find_line_end_or(text, at + 1, '"')) {
    if (text.data()[at] != '"') return end_row(text, at, line_count);
    const std::optional<Quoted> quoted = find_quoted_cell(text, row_begin, at, syntax);
    if (!quoted) continue;
    line_count += quoted->line_ends;
    at = quoted->close;
    if (at == text.size()) return end_row(text, at, line_count);
  }
}

class RowSplitter {
 public:
  RowSplitter(PaddedText& text, u32 row_begin, const RowSyntax& syntax, std::span<CellSpan> cells)
      : text_(text), syntax_(syntax), cells_(cells), delimiter_(syntax.delimiter), cell_begin_(row_begin) {}

  SplitRow split() {
    for (u32 at = cell_begin_;; ++at) {
      at = take_plain_cells(at);
      if (text_.data()[at] != '"') return finish({cell_begin_, at}, at);
      const std::optional<Quoted> found = find_quoted_cell(text_, cell_begin_, at, syntax_);
      if (!found) continue;

      const Quoted& quoted = *found;
      has_backslashes_ = has_backslashes_ || quoted.by_backslash;
      line_count_ += quoted.line_ends;
      CellSpan cell{at + 1, quoted.close};
      if (quoted.close == text_.size()) return finish(cell, quoted.close, RowFault::kOpenQuote);
      at = after_quote(text_, quoted.close, delimiter_);
      if (text_.data()[at] != delimiter_ && !is_line_end(text_.data()[at])) {
        // In `"Big" deal` the quotes are just text, unless they have swallowed other cells.
        const std::string_view inside(text_.data() + cell.begin, cell.end - cell.begin);
        if (quoted.line_ends > 0 || inside.find(delimiter_) != std::string_view::npos) {
          return finish(cell, find_line_end_or(text_, at), RowFault::kTextAfterQuote);
        }
        at = quoted.close;
        continue;
      }
      if (quoted.has_escapes) cell.end = unescape(text_.data(), cell, quoted.by_backslash);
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
    return {end_row(text_, line_end, line_count_), count_, fault, has_backslashes_};
  }

  PaddedText& text_;
  const RowSyntax& syntax_;
  std::span<CellSpan> cells_;
  char delimiter_;
  u32 cell_begin_;
  std::size_t count_ = 0;
  u32 line_count_ = 1;
  bool has_backslashes_ = false;
};

}  // namespace

RowEnd skip_line(const PaddedText& text, u32 at) { return end_row(text, find_line_end_or(text, at), 1); }

RowEnd skip_row(const PaddedText& text, u32 row_begin, const RowSyntax& syntax) {
  if (syntax.libsvm || is_note(text, row_begin, syntax)) return skip_line(text, row_begin);
  const u32 first_stop = find_line_end_or(text, row_begin, '"');
  return text.data()[first_stop] == '"' ? skip_quoted_row(text, row_begin, first_stop, syntax)
                                        : end_row(text, first_stop, 1);
}

LineKind kind_of_any_line(const PaddedText& text, u32 row_begin, const RowSyntax& syntax) {
  if (is_note(text, row_begin, syntax)) return LineKind::kNote;
  if (syntax.every_line_is_row) return LineKind::kRow;
  std::size_t width = 1;
  for (const char* at = text.data() + row_begin;; ++at) {
    if (at[0] == '"' && at[1] == '"' && at[2] != '"') {
      ++at;
    } else if (*at == syntax.delimiter) {
      ++width;
    } else if (is_line_end(*at) || (syntax.libsvm && *at == '#')) {
      return syntax.keeps_empty_rows && width == syntax.width ? LineKind::kEmptyRow : LineKind::kBlank;
    } else if (*at != ' ' && *at != '\t' && *at != kEndOfFileMark) {
      return LineKind::kRow;
    }
  }
}

bool is_note_text(std::string_view line) {
  line = trim(line);
  if (line == "#" || line.starts_with("# ") || line.starts_with("##") || line.starts_with("```")) return true;
  if (line.size() < 2 || line[0] != '(' || !is_digit(line[1]) || line.back() != ')') return false;
  return line.substr(line.find_first_not_of("(0123456789")).starts_with(" row");
}

SplitRow split_row(PaddedText& text, u32 row_begin, const RowSyntax& syntax, std::span<CellSpan> cells) {
  return RowSplitter(text, row_begin, syntax, cells).split();
}

}  // namespace trainer
