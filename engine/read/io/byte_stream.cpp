#include "engine/read/io/byte_stream.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "engine/base/encoding.h"
#include "engine/base/error.h"
#include "engine/base/magic.h"

namespace trainer {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kReadBytes = std::size_t{64} << 10;
constexpr std::size_t kSniffBytes = 512;

class FileStream : public ByteStream {
 public:
  explicit FileStream(std::shared_ptr<File> file) : file_(std::move(file)) {}

 private:
  std::size_t produce(std::span<char> out) override { return file_->read_some(out); }

  std::shared_ptr<File> file_;
};

void refuse_other_formats(std::string_view start, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kFormats = {{
      {"\xD0\xCF\x11\xE0", "an old or encrypted spreadsheet workbook; save it as xlsx or CSV"},
      {"BZh91AY", "compressed with bzip2; use gzip or zstd"},
      {"\xFD\x37zXZ", "compressed with xz; use gzip or zstd"},
      {"ARROW1\0"sv, "an Arrow file; save it as Parquet or CSV"},
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
      {kDatasetMagic, "a binned dataset, which only data.train can name, as a single uncompressed file"},
  }};
  for (const auto& [magic, what] : kFormats) {
    if (start.starts_with(magic)) fail(Fault::kData, "{} is {}", name, what);
  }
  constexpr std::size_t kTarMagicOffset = 257;
  const std::string_view tar_magic = start.substr(std::min(start.size(), kTarMagicOffset));
  if (tar_magic.starts_with("ustar\0"sv) || tar_magic.starts_with("ustar  \0"sv)) {
    fail(Fault::kData, "{} is a tar archive; unpack it", name);
  }
}

std::shared_ptr<File> store(ByteStream& stream) {
  std::shared_ptr<File> file = File::temporary(temporary_folder());
  for (std::string_view bytes; !(bytes = stream.peek(kReadBytes)).empty(); stream.skip(bytes.size())) {
    file->append(bytes);
  }
  return file;
}

}  // namespace

// Growing as bytes arrive keeps a short stream cheap whatever is asked for. realloc neither clears nor copies large
// blocks, which matters because touching fresh pages costs more than inflating gzip into them.
void ByteStream::grow() {
  capacity_ = 2 * filled_ + kReadBytes;
  void* const larger = std::realloc(buffer_, capacity_);
  if (larger == nullptr) throw std::bad_alloc();
  buffer_ = static_cast<char*>(larger);
}

std::string_view ByteStream::peek(std::size_t count) {
  if (filled_ - used_ < count && !ended_) {
    std::char_traits<char>::move(buffer_, buffer_ + used_, filled_ - used_);
    filled_ -= std::exchange(used_, 0);
    while (filled_ < count && !ended_) {
      if (capacity_ - filled_ < kReadBytes) grow();
      const std::size_t produced = produce({buffer_ + filled_, std::min(capacity_, count + kReadBytes) - filled_});
      filled_ += produced;
      ended_ = produced == 0;
    }
  }
  return {buffer_ + used_, filled_ - used_};
}

std::unique_ptr<ByteStream> stream_file(std::shared_ptr<File> file) {
  return std::make_unique<FileStream>(std::move(file));
}

Input open_input(const std::string& path, const ReadOptions& options) {
  const auto file = std::make_shared<File>(path);
  Input input;
  input.name = file->name();
  input.text = stream_file(file);
  input.stored_bytes = file->seekable() ? file->size_bytes() : 0;
  const auto start = [&] { return input.text->peek(kSniffBytes).substr(0, kSniffBytes); };

  if (start().starts_with("\x1F\x8B")) {
    input.compression = "gzip";
    input.text = decode_gzip(std::move(input.text), input.name);
  } else if (start().starts_with("\x28\xB5\x2F\xFD") || start().starts_with("\x50\x2A\x4D\x18")) {
    input.compression = "zstd";
    input.text = decode_zstd(std::move(input.text), input.name);
  }
  const bool direct = file->seekable() && input.compression.empty();

  refuse_other_formats(start(), input.name);
  const bool parquet_start = start().starts_with("PAR1\x15") || start().starts_with("PARE\x15");
  if (parquet_start || options.format == "parquet" ||
      (options.format.empty() && path.ends_with(".parquet") && !start().empty())) {
    input.container = Container::kParquet;
  }
  if (start().starts_with("PK\x03\x04") || options.format == "xlsx") input.container = Container::kWorkbook;
  if (input.container != Container::kText) {
    input.plain_file = direct ? file : store(*input.text);
    return input;
  }
  input.encoding = choose_encoding(options.encoding, start(), input.name);
  if (input.encoding != "UTF-8") {
    input.text = decode_text(std::move(input.text), input.encoding, input.name);
  } else if (direct) {
    input.plain_file = file;
  }
  return input;
}

}  // namespace trainer
