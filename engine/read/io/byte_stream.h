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

// A pipe may be *live*: whoever writes it waits for the answer to each line. If no more input waits there, peek() gives
// the whole lines that have come, as it would at the end, and is_paused() tells the two apart.
enum class Pace : u8 {
  kWhole,   // not live
  kHead,    // the first lines show how the file is written, so more get a moment to come; then the text stays as it is
  kLines,   // waits for one line
  kAtHand,  // does not wait
};

class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() { std::free(buffer_); }

  // The next `count` bytes, or all that are left, and perhaps more. They stay until they are skipped.
  std::string_view peek(std::size_t count);
  void skip(std::size_t count) {
    used_ += count;
    peeked_in_vain_ = 0;
  }

  void set_pace(Pace pace) { pace_ = pace; }
  // As TablePart::allow_waiting.
  bool allow_waiting(bool allowed) {
    if (pace_ != Pace::kWhole) pace_ = allowed ? Pace::kLines : Pace::kAtHand;
    return pace_ != Pace::kWhole;
  }
  // Whether the last peek() stopped short of what may yet come.
  [[nodiscard]] bool is_paused() const { return paused_; }
  // After a pause, where the lines that have come are of no use alone. Returns whether peek() will now wait for more.
  bool await_more() {
    peeked_in_vain_ = whole_lines().size();
    return pace_ == Pace::kLines;
  }
  // Whether produce() would have something to give, after waiting at most that long.
  virtual bool has_input(int /*milliseconds*/) { return true; }
  // The same for peek(1).
  bool has_bytes(int milliseconds) { return used_ < filled_ || ended_ || has_input(milliseconds); }

 private:
  // Writes at least one byte unless the stream has ended. `out` is never small.
  virtual std::size_t produce(std::span<char> out) = 0;
  void grow();
  [[nodiscard]] std::string_view whole_lines() const;
  bool pauses();

  char* buffer_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
  std::size_t filled_ = 0;
  bool ended_ = false;
  Pace pace_ = Pace::kWhole;
  bool paused_ = false;
  std::size_t burst_bytes_ = 0;     // since the last pause
  std::size_t peeked_in_vain_ = 0;  // from used_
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
// With `live`, uncompressed text from a pipe starts at Pace::kHead.
Input open_input(const std::string& path, const ReadOptions& options, bool live = false);

}  // namespace trainer
