#include "engine/read/text/chunks.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/columns/limits.h"
#include "engine/read/text/unicode.h"

namespace trainer {
namespace {

// How far the end of a file is searched for blank lines, which are not rows even in a table of one column.
constexpr std::size_t kTailBytes = 4096;

std::size_t trailing_line_ends(std::string_view tail) { return tail.size() - (tail.find_last_not_of("\r\n") + 1); }

// Takes the complete rows that begin in [begin, until). Offsets are those of `text`.
Chunk take_rows(const PaddedText& text, u32 begin, std::size_t until, bool ends_file, RowSyntax syntax,
                std::size_t most_rows = kMaxRows) {
  Chunk chunk;
  u32 at = begin;
  while (at < min<std::size_t>(until, text.size()) && chunk.row_count < most_rows) {
    const RowEnd end = skip_row(text, at, syntax);
    if (!end.complete && !ends_file) break;
    chunk.row_count += is_blank_row(text, at, syntax) ? 0 : 1;
    chunk.line_count += end.line_count;
    at = end.next;
  }
  chunk.begin = begin;
  chunk.end = at;
  return chunk;
}

[[noreturn]] void fail_long_row(const TableFile& file, u64 line) {
  fail(Fault::kData, "{}: line {} starts a row longer than the limit of {} MiB; a quote may be left open", file.name(),
       line, kMaxRowBytes >> 20);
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
  ChunkFinder(const StoredText& text, const TableFile& file) : text_(text), file_(file), end_(text.size_bytes) {
    if (!file.dialect().syntax.every_line_is_row) return;
    std::string tail(min(kTailBytes, end_ - file.dialect().data_offset), '\0');
    text.read(end_ - tail.size(), tail);
    end_ -= trailing_line_ends(tail);
  }

  // Guesses run from one boundary to the next.
  [[nodiscard]] std::size_t boundary(std::size_t index) const {
    return min(end_, file_.dialect().data_offset + index * file_.chunk_bytes());
  }
  [[nodiscard]] std::size_t boundaries_before(std::size_t byte) const {
    const std::size_t start = file_.dialect().data_offset;
    return (std::clamp(byte, start, end_) - start + file_.chunk_bytes() - 1) / file_.chunk_bytes();
  }

  // With `guess`, the first row is taken to follow the first line end, which is wrong inside a quoted cell.
  // The result stops short of `until` if the last row runs on for more than `most_overhang`.
  Chunk find(PaddedText& window, std::size_t from, std::size_t until, bool guess, std::size_t most_overhang) const {
    const std::size_t first = guess ? from - 1 : from;
    for (std::size_t overhang = 2 * file_.dialect().row_bytes + kTailBytes;; overhang *= 4) {
      const std::size_t last = min(end_, until + min(overhang, most_overhang));
      text_.read(first, window.reset(last - first));
      const u32 begin = guess ? skip_line(window, 0).next : 0;
      Chunk chunk = take_rows(window, begin, until - first, last == end_, file_.dialect().syntax);
      if (first + chunk.end < until && overhang < most_overhang) continue;
      if (file_.is_libsvm()) chunk.indices = find_index_range(window, begin, static_cast<u32>(chunk.end));
      chunk.begin += first;
      chunk.end += first;
      return chunk;
    }
  }

 private:
  const StoredText& text_;
  const TableFile& file_;
  std::size_t end_;
};

}  // namespace

ChunkStream::ChunkStream(ByteStream& text, const TableFile& file)
    : text_(text), file_(file), line_(file.dialect().first_line) {
  text_.peek(file.dialect().data_offset);
  text_.skip(file.dialect().data_offset);
}

std::optional<Chunk> ChunkStream::next(PaddedText& out, std::size_t most_rows) {
  const Dialect& dialect = file_.dialect();
  for (std::size_t wanted = min(file_.chunk_bytes(), 2 * dialect.row_bytes * most_rows);; wanted *= 4) {
    wanted = min(wanted, kMaxRowBytes);
    std::string_view text = text_.peek(wanted + kTailBytes);
    const bool ends_file = text.size() < wanted + kTailBytes;
    if (ends_file && dialect.syntax.every_line_is_row) text.remove_suffix(trailing_line_ends(text));
    if (text.empty()) return std::nullopt;
    out.assign(ends_file ? text : text.substr(0, wanted));
    Chunk chunk = take_rows(out, 0, out.size(), ends_file, dialect.syntax, most_rows);
    if (chunk.end > 0) {
      out.reset(chunk.end);
      text_.skip(chunk.end);
      chunk.first_line = line_;
      line_ += chunk.line_count;
      return chunk;
    }
    if (wanted == kMaxRowBytes) fail_long_row(file_, line_);
  }
}

DateOrder find_date_order(ByteStream& text, const TableFile& file, std::span<const u32> columns) {
  ChunkStream chunks(text, file);
  Block block;
  while (const auto chunk = chunks.next(block.text(), kMaxRows)) {
    block.split(file, chunk->first_line);
    for (const u32 column : columns) {
      const ColumnCells cells = block.column(column);
      for (std::size_t i = 0; i < cells.count; ++i) {
        const DateOrder order = date_order_shown(trim(cells[i]));
        if (order != DateOrder::kUnknown) return order;
      }
    }
  }
  return DateOrder::kUnknown;
}

void StoredText::read(std::size_t offset, std::span<char> out) const {
  if (file) {
    file->read_at(file_offset + offset, out);
  } else {
    memory.copy(out.data(), out.size(), offset);
  }
}

std::unique_ptr<ByteStream> StoredText::stream() const { return std::make_unique<StoredStream>(*this); }

std::vector<Chunk> find_chunks(const StoredText& text, const TableFile& file) {
  return join_chunks(text, file, guess_chunks(text, file, 0, text.size_bytes));
}

std::vector<Chunk> guess_chunks(const StoredText& text, const TableFile& file, std::size_t first_byte,
                                std::size_t end_byte) {
  const ChunkFinder finder(text, file);
  const std::size_t first = finder.boundaries_before(first_byte);
  std::vector<Chunk> guesses(finder.boundaries_before(end_byte) - first);
  std::vector<PaddedText> windows(static_cast<std::size_t>(thread_count()));
  parallel_for(guesses.size(), [&](std::size_t i) {
    guesses[i] = finder.find(windows[static_cast<std::size_t>(thread_index())], finder.boundary(first + i),
                             finder.boundary(first + i + 1), first + i > 0, file.chunk_bytes());
  });
  return guesses;
}

std::vector<Chunk> join_chunks(const StoredText& text, const TableFile& file, std::span<const Chunk> guesses) {
  const ChunkFinder finder(text, file);
  PaddedText window;
  // A guess stands if it begins where the chunk before it ends.
  std::vector<Chunk> chunks;
  std::size_t at = file.dialect().data_offset;
  u64 line = file.dialect().first_line;
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    const std::size_t until = finder.boundary(i + 1);
    if (at >= until) continue;
    Chunk chunk = guesses[i];
    if (chunk.begin != at || chunk.end < until) chunk = finder.find(window, at, until, false, kMaxRowBytes);
    if (chunk.end < until) fail_long_row(file, line + chunk.line_count);
    chunk.first_line = line;
    line += chunk.line_count;
    at = chunk.end;
    if (chunk.row_count > 0) chunks.push_back(chunk);
  }
  return chunks;
}

}  // namespace trainer
