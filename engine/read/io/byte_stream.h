// Bytes read once, in order, and the decoders that wrap them.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/file.h"
#include "engine/params/data_options.h"
#include "shaders/common/portable.h"

namespace trainer {

class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() { std::free(buffer_); }

  // The next `count` bytes, or all that are left, and perhaps more. They stay until they are skipped.
  std::string_view peek(std::size_t count);
  void skip(std::size_t count) { used_ += count; }

 private:
  // Writes at least one byte unless the stream has ended. `out` is never small.
  virtual std::size_t produce(std::span<char> out) = 0;
  void grow();

  char* buffer_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
  std::size_t filled_ = 0;
  bool ended_ = false;
};

std::unique_ptr<ByteStream> stream_file(std::shared_ptr<File> file);
std::unique_ptr<ByteStream> decode_gzip(std::unique_ptr<ByteStream> packed, const std::string& name);
std::unique_ptr<ByteStream> decode_zstd(std::unique_ptr<ByteStream> packed, const std::string& name);
// To UTF-8.
std::unique_ptr<ByteStream> decode_text(std::unique_ptr<ByteStream> bytes, const std::string& encoding,
                                        const std::string& name);
// Fails at a byte that is not UTF-8, and names its line.
void require_utf8(std::string_view text, const std::string& name, u64 first_line);

enum class Container : u8 { kText, kParquet, kWorkbook };

struct Input {
  std::string name;  // for messages
  std::unique_ptr<ByteStream> text;
  std::shared_ptr<File> plain_file;  // set if `text` is exactly the bytes of this seekable file
  std::size_t stored_bytes = 0;      // the file's size; 0 for a pipe
  std::string compression;
  std::string encoding = "UTF-8";  // of the file; `text` is in UTF-8, which its reader must check
  // A file that is not text is read from its end, so it comes as a plain file, which may be a temporary copy.
  Container container = Container::kText;
};

// Formats are told by their first bytes, not by the file's name.
Input open_input(const std::string& path, const ReadOptions& options);

}  // namespace trainer
