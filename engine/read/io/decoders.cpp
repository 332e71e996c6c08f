// gzip, zstd and UTF-16 as byte streams.
#define ZLIB_CONST
#include <utf8proc.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "engine/base/error.h"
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

 private:
  virtual Step step(std::string_view in, std::span<char> out) = 0;

  std::size_t produce(std::span<char> out) final {
    for (;;) {
      const std::string_view in = packed_->peek(1);
      if (in.empty() && between_frames_) return 0;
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
  }

 private:
  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) fail_damaged(ZSTD_getErrorName(status));
    return {from.pos, to.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Stream : public ByteStream {
 public:
  Utf16Stream(std::unique_ptr<ByteStream> wide, bool big_endian, std::string name)
      : wide_(std::move(wide)), name_(std::move(name)), high_byte_(big_endian ? 0 : 1) {}

 private:
  static constexpr std::size_t kLongest = 4;  // bytes of one character, in either encoding

  [[nodiscard]] int unit(std::string_view in, std::size_t at) const {
    if (at + 2 > in.size()) fail(Fault::kData, "{}: the UTF-16 text is cut short", name_);
    return static_cast<unsigned char>(in[at + high_byte_]) << 8 | static_cast<unsigned char>(in[at + 1 - high_byte_]);
  }

  std::size_t produce(std::span<char> out) override {
    const std::string_view in = wide_->peek(kLongest);
    const std::size_t last_start = in.size() - std::min(in.size(), kLongest);
    std::size_t at = 0;
    std::size_t size = 0;
    while (at < in.size() && at <= last_start && size + kLongest <= out.size()) {
      int code = unit(in, at);
      at += 2;
      if ((code & 0xFC00) == 0xD800 && (unit(in, at) & 0xFC00) == 0xDC00) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (unit(in, at) & 0x3FF));
        at += 2;
      }
      if (!utf8proc_codepoint_valid(code)) fail(Fault::kData, "{}: the text is not valid UTF-16", name_);
      size += static_cast<std::size_t>(utf8proc_encode_char(code, reinterpret_cast<utf8proc_uint8_t*>(&out[size])));
    }
    wide_->skip(at);
    return size;
  }

  std::unique_ptr<ByteStream> wide_;
  std::string name_;
  std::size_t high_byte_;
};

}  // namespace

std::unique_ptr<ByteStream> decode_gzip(std::unique_ptr<ByteStream> packed, const std::string& name) {
  return std::make_unique<GzipStream>(std::move(packed), name);
}

std::unique_ptr<ByteStream> decode_zstd(std::unique_ptr<ByteStream> packed, const std::string& name) {
  return std::make_unique<ZstdStream>(std::move(packed), name);
}

std::unique_ptr<ByteStream> decode_utf16(std::unique_ptr<ByteStream> wide, bool big_endian, const std::string& name) {
  return std::make_unique<Utf16Stream>(std::move(wide), big_endian, name);
}

}  // namespace trainer
