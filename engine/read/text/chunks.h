// Cuts a file's text into chunks of whole rows: in one pass over a stream, or in parallel over stored text.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/read/text/text_batch.h"

namespace trainer {

class ChunkStream {
 public:
  // `text` is at the start of the file. Both must outlive this.
  ChunkStream(ByteStream& text, const Dialect& dialect);

  // Copies the next rows into `out`; nothing at the end.
  std::optional<Chunk> next(PaddedText& out, std::size_t most_rows);

 private:
  bool filled_row_follows();

  ByteStream& text_;
  const Dialect& dialect_;
  u64 line_;
  u64 row_count_ = 0;
  u64 dropped_empty_rows_ = 0;  // spreadsheets leave them at the end
  std::size_t filled_in_ = 0;   // a row with a filled cell is known to end in so many bytes
};

void log_notes(const Dialect& dialect, u64 count);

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

// Each of several processes guesses the chunks that begin in its own bytes, and any can then check and join the guesses
// of all.
std::vector<Chunk> guess_chunks(const StoredText& text, const Dialect& dialect, std::size_t first_byte,
                                std::size_t end_byte);
std::vector<Chunk> join_chunks(const StoredText& text, const Dialect& dialect, std::span<const Chunk> guesses);

}  // namespace trainer
