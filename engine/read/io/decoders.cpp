// gzip, zstd and text encodings as byte streams.
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <utility>

#include "engine/base/encoding.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/read/io/byte_stream.h"

namespace trainer {
namespace {

class Decompressor : public ByteStream {
 protected:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool frame_ended = false;
  };

  Decompressor(std::unique_ptr<ByteStream> packed, std::string name)
      : packed_(std::move(packed)), name_(std::move(name)) {}

  [[noreturn]] void fail_damaged(const char* detail) const {
    fail(Fault::kData, "{}: the compressed data is damaged ({})", name_, detail);
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  virtual Step step(std::string_view in, std::span<char> out) = 0;

  std::size_t produce(std::span<char> out) final {
    for (;;) {
      const std::string_view in = packed_->peek(1);
      if (in.empty() && between_frames_) return 0;
      // Tapes and block devices pad with zeros.
      if (between_frames_ && in.front() == '\0') {
        packed_->skip(std::min(in.size(), in.find_first_not_of('\0')));
        continue;
      }
      const Step done = step(in, out);
      packed_->skip(done.consumed);
      between_frames_ = done.frame_ended;
      consumed_ += done.consumed;
      produced_ += done.produced;
      if (produced_ > kFreeExpansionBytes + consumed_ * kMaxExpansion) {
        fail(Fault::kData,
             "{}: expands to more than {} times its size, the limit; if it is a real table, unpack it first", name_,
             kMaxExpansion);
      }
      if (done.produced > 0) return done.produced;
      if (in.empty() && !between_frames_) fail(Fault::kData, "{}: the compressed file is cut short", name_);
    }
  }

  std::unique_ptr<ByteStream> packed_;
  std::string name_;
  std::size_t consumed_ = 0;
  std::size_t produced_ = 0;
  bool between_frames_ = false;
};

class GzipStream : public Decompressor {
 public:
  GzipStream(std::unique_ptr<ByteStream> packed, const std::string& name) : Decompressor(std::move(packed), name) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  Step step(std::string_view in, std::span<char> out) override {
    state_.next_in = reinterpret_cast<const Bytef*>(in.data());
    state_.avail_in = static_cast<uInt>(in.size());
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail_damaged(state_.msg != nullptr ? state_.msg : zError(status));
    }
    const Step done{in.size() - state_.avail_in, out.size() - state_.avail_out, status == Z_STREAM_END};
    if (done.frame_ended) inflateReset(&state_);
    return done;
  }

  z_stream state_{};
};

class ZstdStream : public Decompressor {
 public:
  ZstdStream(std::unique_ptr<ByteStream> packed, const std::string& name) : Decompressor(std::move(packed), name) {
    if (!state_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
  }

 private:
  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      fail(Fault::kData, "{}: its zstd window is larger than {} GiB, the limit; unpack it first", name(),
           1 << (kMaxWindowLog - 30));
    }
    if (ZSTD_isError(status) != 0) fail_damaged(ZSTD_getErrorName(status));
    return {from.pos, to.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

[[noreturn]] void fail_undecodable(const std::string& name, u64 line, char byte, std::string_view encoding) {
  fail(Fault::kData,
       R"({}: line {} has the byte 0x{:02X}, which is not {}; set data.encoding to the file's, such as "windows-1252")",
       name, line, static_cast<unsigned char>(byte), encoding);
}

class TextStream : public ByteStream {
 public:
  TextStream(std::unique_ptr<ByteStream> bytes, const std::string& encoding, std::string name)
      : bytes_(std::move(bytes)), decoder_(encoding), encoding_(encoding), name_(std::move(name)) {}

  bool has_input(int milliseconds) override { return bytes_->has_bytes(milliseconds); }

 private:
  std::size_t produce(std::span<char> out) override {
    for (std::size_t wanted = 1;;) {
      const std::string_view in = bytes_->peek(wanted);
      const Decoder::Step step = decoder_.decode(in, out);
      const std::string_view text(out.data(), step.produced);
      feeds_ += static_cast<u64>(std::ranges::count(text, '\n'));
      returns_ += static_cast<u64>(std::ranges::count(text, '\r'));
      if (step.stop == Decoder::Stop::kBadByte) {
        fail_undecodable(name_, 1 + std::max(feeds_, returns_), in[step.consumed], encoding_);
      }
      bytes_->skip(step.consumed);
      if (step.produced > 0 || in.empty()) return step.produced;
      if (in.size() < wanted) {
        fail(Fault::kData, "{}: line {} ends inside a letter; the file is cut short, or data.encoding is not {}", name_,
             1 + std::max(feeds_, returns_), encoding_);
      }
      wanted = in.size() - step.consumed + 1;
    }
  }

  std::unique_ptr<ByteStream> bytes_;
  Decoder decoder_;
  std::string encoding_;
  std::string name_;
  u64 feeds_ = 0;
  u64 returns_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> decode_gzip(std::unique_ptr<ByteStream> packed, const std::string& name) {
  return std::make_unique<GzipStream>(std::move(packed), name);
}

std::unique_ptr<ByteStream> decode_zstd(std::unique_ptr<ByteStream> packed, const std::string& name) {
  return std::make_unique<ZstdStream>(std::move(packed), name);
}

std::unique_ptr<ByteStream> decode_text(std::unique_ptr<ByteStream> bytes, const std::string& encoding,
                                        const std::string& name) {
  return std::make_unique<TextStream>(std::move(bytes), encoding, name);
}

void require_utf8(std::string_view text, const std::string& name, u64 first_line) {
  const std::size_t length = utf8_length(text);
  if (length < text.size()) {
    fail_undecodable(name, first_line + count_line_ends(text.substr(0, length)), text[length], "UTF-8");
  }
}

}  // namespace trainer
