#include "engine/read/text/chunks.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

// How far the end of a file is searched for blank lines, which are not rows even in a table of one column.
constexpr std::size_t kTailBytes = 4096;

std::size_t trailing_line_ends(std::string_view tail) { return tail.size() - (tail.find_last_not_of("\r\n") + 1); }

struct TakenRows : Chunk {
  // Up to the last row that has a filled cell.
  u32 filled_end = 0;
  u32 filled_count = 0;
};

// Takes the complete rows that begin in [begin, until). Offsets are those of `text`.
TakenRows take_rows(const PaddedText& text, u32 begin, std::size_t until, bool ends_file, const RowSyntax& syntax,
                    std::size_t most_rows = kMaxRows) {
  TakenRows chunk;
  u32 at = begin;
  while (at < min<std::size_t>(until, text.size()) && chunk.row_count < most_rows) {
    const RowEnd end = skip_row(text, at, syntax);
    if (!end.complete && !ends_file) break;
    const LineKind kind = kind_of_line(text, at, syntax);
    chunk.row_count += is_row(kind) ? 1 : 0;
    chunk.note_count += kind == LineKind::kNote ? 1 : 0;
    chunk.line_count += end.line_count;
    at = end.next;
    if (kind != LineKind::kRow) continue;
    chunk.filled_end = at;
    chunk.filled_count = chunk.row_count;
  }
  chunk.begin = begin;
  chunk.end = at;
  return chunk;
}

[[noreturn]] void fail_long_row(const Dialect& dialect, u64 line) {
  fail(Fault::kData,
       "{}: line {} starts a row longer than the limit of {} MiB; a quote may be left open: see data.quoting",
       dialect.name, line, kMaxRowBytes >> 20);
}

class StoredStream : public ByteStream {
 public:
  explicit StoredStream(const StoredText& text) : text_(text) {}

 private:
  std::size_t produce(std::span<char> out) override {
    out = out.first(min(out.size(), text_.size_bytes - offset_));
    text_.read(offset_, out);
    offset_ += out.size();
    return out.size();
  }

  const StoredText& text_;
  std::size_t offset_ = 0;
};

// Finds the rows that begin in a range of stored text.
class ChunkFinder {
 public:
  ChunkFinder(const StoredText& text, const Dialect& dialect) : text_(text), dialect_(dialect), end_(text.size_bytes) {
    if (!dialect.syntax.every_line_is_row) return;
    std::string tail(min(kTailBytes, end_ - dialect.data_offset), '\0');
    text.read(end_ - tail.size(), tail);
    end_ -= trailing_line_ends(tail);
  }

  // Guesses run from one boundary to the next.
  [[nodiscard]] std::size_t boundary(std::size_t index) const {
    return min(end_, dialect_.data_offset + index * dialect_.chunk_bytes());
  }
  [[nodiscard]] std::size_t boundaries_before(std::size_t byte) const {
    const std::size_t start = dialect_.data_offset;
    return (std::clamp(byte, start, end_) - start + dialect_.chunk_bytes() - 1) / dialect_.chunk_bytes();
  }

  // With `guess`, the first row is taken to follow the first line end, which is wrong inside a quoted cell.
  // The result stops short of `until` if the last row runs on for more than `most_overhang`.
  Chunk find(PaddedText& window, std::size_t from, std::size_t until, bool guess, std::size_t most_overhang) const {
    const std::size_t first = guess ? from - 1 : from;
    for (std::size_t overhang = 2 * dialect_.row_bytes + kTailBytes;; overhang *= 4) {
      const std::size_t last = min(end_, until + min(overhang, most_overhang));
      text_.read(first, window.reset(last - first));
      const u32 begin = guess ? skip_line(window, 0).next : 0;
      Chunk chunk = take_rows(window, begin, until - first, last == end_, dialect_.syntax);
      if (first + chunk.end < until && overhang < most_overhang) continue;
      if (dialect_.indexed) chunk.indices = find_index_range(window, begin, static_cast<u32>(chunk.end));
      chunk.begin += first;
      chunk.end += first;
      return chunk;
    }
  }

 private:
  const StoredText& text_;
  const Dialect& dialect_;
  std::size_t end_;
};

}  // namespace

ChunkStream::ChunkStream(ByteStream& text, const Dialect& dialect)
    : text_(text), dialect_(dialect), line_(dialect.first_line) {
  text_.peek(dialect.data_offset);
  text_.skip(dialect.data_offset);
}

std::optional<Chunk> ChunkStream::next(PaddedText& out, std::size_t most_rows) {
  for (std::size_t wanted = min(dialect_.chunk_bytes(), 2 * dialect_.row_bytes * most_rows);; wanted *= 4) {
    wanted = std::clamp<std::size_t>(wanted, 4, kMaxRowBytes);
    std::string_view text = text_.peek(wanted + kTailBytes);
    const bool is_short = text.size() < wanted + kTailBytes;
    const bool ends_file = is_short && !text_.is_paused();
    if (ends_file && dialect_.syntax.every_line_is_row) text.remove_suffix(trailing_line_ends(text));
    if (text.empty()) return std::nullopt;
    out.assign(is_short ? text : text.substr(0, wanted));
    TakenRows chunk = take_rows(out, 0, out.size(), ends_file, dialect_.syntax, most_rows);
    if (chunk.end > 0) {
      if (chunk.filled_count > 0 && dropped_empty_rows_ > 0) {
        fail(Fault::kData, "{}: more rows follow {} MiB of empty ones, the limit", dialect_.name, kMaxRowBytes >> 20);
      }
      text_.skip(chunk.end);
      filled_in_ -= min(filled_in_, chunk.end);
      // An empty row that is all there is stands for itself, as it would among others.
      const bool is_lone_row =
          row_count_ + dropped_empty_rows_ + chunk.row_count == 1 && ends_file && chunk.end == out.size();
      if (chunk.row_count > chunk.filled_count && !is_lone_row && (dropped_empty_rows_ > 0 || !filled_row_follows())) {
        dropped_empty_rows_ += chunk.row_count - chunk.filled_count;
        chunk.row_count = chunk.filled_count;
        chunk.end = chunk.filled_end;
      }
      row_count_ += chunk.row_count;
      out.reset(chunk.end);
      chunk.first_line = line_;
      line_ += chunk.line_count;
      return chunk;
    }
    if (text_.is_paused()) {
      // A quoted cell goes on in a line that is yet to come.
      if (!text_.await_more()) return std::nullopt;
      wanted /= 4;
    } else if (wanted == kMaxRowBytes) {
      fail_long_row(dialect_, line_);
    }
  }
}

bool ChunkStream::filled_row_follows() {
  // Whoever writes a live pipe waits for an answer to an empty row too.
  if (filled_in_ > 0 || text_.is_paused()) return true;
  PaddedText ahead;
  RowSyntax syntax = dialect_.syntax;
  syntax.keeps_empty_rows = false;
  for (std::size_t wanted = kTailBytes; wanted <= kMaxRowBytes; wanted *= 4) {
    const std::string_view text = text_.peek(wanted).substr(0, wanted);
    ahead.assign(text);
    const bool ends_file = text.size() < wanted;
    if (const TakenRows taken = take_rows(ahead, 0, text.size(), ends_file, syntax, 1); taken.row_count > 0) {
      filled_in_ = taken.end;
      return true;
    }
    if (ends_file) return text_.is_paused();
  }
  return false;
}

void log_notes(const Dialect& dialect, u64 count) {
  if (count > 0) info("{}: skipped {} line{} of comment", dialect.name, count, count > 1 ? "s" : "");
}

void StoredText::read(std::size_t offset, std::span<char> out) const {
  if (file) {
    file->read_at(file_offset + offset, out);
  } else {
    memory.copy(out.data(), out.size(), offset);
  }
}

std::unique_ptr<ByteStream> StoredText::stream() const { return std::make_unique<StoredStream>(*this); }

std::vector<Chunk> guess_chunks(const StoredText& text, const Dialect& dialect, std::size_t first_byte,
                                std::size_t end_byte) {
  const ChunkFinder finder(text, dialect);
  const std::size_t first = finder.boundaries_before(first_byte);
  std::vector<Chunk> guesses(finder.boundaries_before(end_byte) - first);
  std::vector<PaddedText> windows(static_cast<std::size_t>(thread_count()));
  parallel_for(guesses.size(), [&](std::size_t i) {
    guesses[i] = finder.find(windows[static_cast<std::size_t>(thread_index())], finder.boundary(first + i),
                             finder.boundary(first + i + 1), first + i > 0, dialect.chunk_bytes());
  });
  return guesses;
}

std::vector<Chunk> join_chunks(const StoredText& text, const Dialect& dialect, std::span<const Chunk> guesses) {
  const ChunkFinder finder(text, dialect);
  PaddedText window;
  // A guess stands if it begins where the chunk before it ends.
  std::vector<Chunk> chunks;
  std::size_t at = dialect.data_offset;
  u64 line = dialect.first_line;
  u64 note_count = 0;
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    const std::size_t until = finder.boundary(i + 1);
    if (at >= until) continue;
    Chunk chunk = guesses[i];
    if (chunk.begin != at || chunk.end < until) chunk = finder.find(window, at, until, false, kMaxRowBytes);
    if (chunk.end < until) fail_long_row(dialect, line + chunk.line_count);
    chunk.first_line = line;
    line += chunk.line_count;
    at = chunk.end;
    note_count += chunk.note_count;
    if (chunk.row_count > 0) chunks.push_back(chunk);
  }
  log_notes(dialect, note_count);
  return chunks;
}

}  // namespace trainer
