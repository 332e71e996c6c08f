// Cuts a file's text into chunks of whole rows: in one pass over a stream, or in parallel over stored text.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/read/text/block.h"

namespace trainer {

struct Chunk {
  std::size_t begin = 0;
  std::size_t end = 0;
  u64 first_line = 0;
  u32 line_count = 0;
  u32 row_count = 0;
  IndexRange indices;  // LibSVM
};

class ChunkStream {
 public:
  // `text` is at the start of the file. Both must outlive this.
  ChunkStream(ByteStream& text, const TableFile& file);

  // Copies the next rows into `out`; nothing at the end.
  std::optional<Chunk> next(PaddedText& out, std::size_t most_rows);

 private:
  ByteStream& text_;
  const TableFile& file_;
  u64 line_;
};

// Reads on until a date in one of `columns` shows whether the day or the month comes first.
DateOrder find_date_order(ByteStream& text, const TableFile& file, std::span<const u32> columns);

// Decoded text that can be read at any offset: a range of a file, or memory.
struct StoredText {
  std::shared_ptr<const File> file;
  std::size_t file_offset = 0;
  std::string memory;
  std::size_t size_bytes = 0;

  void read(std::size_t offset, std::span<char> out) const;
  // It refers to this object.
  [[nodiscard]] std::unique_ptr<ByteStream> stream() const;
};

std::vector<Chunk> find_chunks(const StoredText& text, const TableFile& file);

// The two halves of that, for several processes: each guesses the chunks that begin in its own bytes, and any can
// then check and join the guesses of all.
std::vector<Chunk> guess_chunks(const StoredText& text, const TableFile& file, std::size_t first_byte,
                                std::size_t end_byte);
std::vector<Chunk> join_chunks(const StoredText& text, const TableFile& file, std::span<const Chunk> guesses);

}  // namespace trainer
