#include "engine/read/io/byte_stream.h"

#include <poll.h>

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

  bool has_input(int milliseconds) override {
    pollfd wanted{.fd = file_->descriptor(), .events = POLLIN, .revents = 0};
    return poll(&wanted, 1, milliseconds) != 0;
  }

 private:
  std::size_t produce(std::span<char> out) override { return file_->read_some(out); }

  std::shared_ptr<File> file_;
};

void refuse_other_formats(std::string_view start, const std::string& name) {
  static constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\xD0\xCF\x11\xE0", "an old or encrypted spreadsheet workbook; save it as xlsx or CSV"},
      {"\x04\x22\x4D\x18", "compressed with LZ4; use gzip or zstd"},
      {"\xFF\x06\0\0sNaPpY"sv, "compressed with Snappy; use gzip or zstd"},
      {"7z\xBC\xAF", "a 7-Zip archive; unpack it"},
      {"Rar!\x1A", "a RAR archive; unpack it"},
      {"SQLite format 3\0"sv, "a SQLite database; save the table as CSV or Parquet"},
      {"Obj\x01", "an Avro file; save it as Parquet or CSV"},
      {"\x89HDF", "an HDF5 file; save it as Parquet or CSV"},
      {"\x93NUMPY", "a NumPy array; save it as Parquet or CSV"},
      {"\x80\x04\x95", "a Python pickle; save it as Parquet or CSV"},
      {"\x80\x05\x95", "a Python pickle; save it as Parquet or CSV"},
      {"X\n\0\0\0"sv, "an R data file; save it as Parquet or CSV"},
      {"RDX3\nX\n", "an R data file; save it as Parquet or CSV"},
      {"<stata_dta>", "a Stata file; save it as Parquet or CSV"},
      {"$FL2@(#)", "an SPSS file; save it as Parquet or CSV"},
      {"HEADER RECORD*******", "a SAS transport file; save it as Parquet or CSV"},
      {"MATLAB 5.0 MAT-file", "a MATLAB file; save it as Parquet or CSV"},
      {"%PDF-", "a PDF document, not a table"},
      {"\xFD\x37zXZ", "compressed with xz; use gzip or zstd"},
      {"ARROW1\0"sv, "an Arrow file; save it as Parquet or CSV"},
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
      {kDatasetMagic, "a binned dataset, which only data.train can name, as a single uncompressed file"},
  });
  for (const auto& [magic, what] : kFormats) {
    if (start.starts_with(magic)) fail(Fault::kData, "{} is {}", name, what);
  }
  const auto has_at = [&](std::size_t offset, std::string_view magic) {
    return start.substr(std::min(start.size(), offset)).starts_with(magic);
  };
  if (has_at(0, "BZh") && has_at(4, "1AY")) fail(Fault::kData, "{} is compressed with bzip2; use gzip or zstd", name);
  if (has_at(8, "DUCK") && has_at(13, "\0\0\0"sv))
    fail(Fault::kData, "{} is a DuckDB database; save the table as Parquet", name);
  if (has_at(12, "\xC2\xEA\x81\x60")) fail(Fault::kData, "{} is a SAS file; save it as Parquet or CSV", name);
  if (has_at(257, "ustar\0"sv) || has_at(257, "ustar  \0"sv))
    fail(Fault::kData, "{} is a tar archive; unpack it", name);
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

std::string_view ByteStream::whole_lines() const {
  const std::string_view text(buffer_ + used_, filled_ - used_);
  return text.substr(0, text.rfind('\n') + 1);
}

// Waiting costs an answer its speed, so a pipe gets time to go on only where that may matter.
bool ByteStream::pauses() {
  constexpr int kHeaderMilliseconds = 250;
  constexpr int kHeadMilliseconds = 30;
  constexpr int kFlowMilliseconds = 5;
  constexpr std::size_t kFlowBytes = std::size_t{16} << 10;
  if (pace_ == Pace::kWhole || has_input(0)) return false;
  const std::string_view lines = whole_lines();
  if (lines.size() <= peeked_in_vain_ && pace_ != Pace::kAtHand) return false;
  // A file that is being copied in is read faster in large pieces.
  int patience = burst_bytes_ >= kFlowBytes ? kFlowMilliseconds : 0;
  if (!lines.empty()) {
    const std::size_t last_line = lines.substr(0, lines.size() - 1).rfind('\n') + 1;
    // Empty rows count only if the file goes on.
    if (lines.find_first_not_of(",;|\t \"\r\n", last_line) == std::string_view::npos) patience = kHeadMilliseconds;
    if (pace_ == Pace::kHead) patience = last_line == 0 && lines[0] != '{' ? kHeaderMilliseconds : kHeadMilliseconds;
  }
  return patience == 0 || !has_input(patience);
}

std::string_view ByteStream::peek(std::size_t count) {
  if (pace_ == Pace::kHead && paused_) return whole_lines();
  paused_ = false;
  if (filled_ - used_ < count && !ended_) {
    std::char_traits<char>::move(buffer_, buffer_ + used_, filled_ - used_);
    filled_ -= std::exchange(used_, 0);
    while (filled_ < count && !ended_) {
      if (pauses()) {
        paused_ = true;
        burst_bytes_ = 0;
        return whole_lines();
      }
      if (capacity_ - filled_ < kReadBytes) grow();
      const std::size_t produced = produce({buffer_ + filled_, std::min(capacity_, count + kReadBytes) - filled_});
      filled_ += produced;
      burst_bytes_ += produced;
      ended_ = produced == 0;
    }
  }
  return {buffer_ + used_, filled_ - used_};
}

std::unique_ptr<ByteStream> stream_file(std::shared_ptr<File> file) {
  return std::make_unique<FileStream>(std::move(file));
}

Input open_input(const std::string& path, const ReadOptions& options, bool live) {
  const auto file = std::make_shared<File>(path);
  Input input;
  input.name = file->name();
  input.text = stream_file(file);
  input.stored_bytes = file->seekable() ? file->size_bytes() : 0;
  live = live && !file->seekable();
  if (live) input.text->set_pace(Pace::kHead);
  const auto start = [&] { return input.text->peek(kSniffBytes).substr(0, kSniffBytes); };
  // A decoder's input has no lines.
  const auto take_bytes = [&] {
    input.text->set_pace(Pace::kWhole);
    return std::move(input.text);
  };

  if (start().starts_with("\x1F\x8B")) {
    input.compression = "gzip";
    input.text = decode_gzip(take_bytes(), input.name);
  } else if (start().starts_with("\x28\xB5\x2F\xFD") || start().starts_with("\x50\x2A\x4D\x18")) {
    input.compression = "zstd";
    input.text = decode_zstd(take_bytes(), input.name);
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
    input.plain_file = direct ? file : store(*take_bytes());
    return input;
  }
  input.encoding = choose_encoding(options.encoding, start(), input.name);
  if (input.encoding != "UTF-8") {
    input.text = decode_text(take_bytes(), input.encoding, input.name);
    if (live && input.compression.empty()) input.text->set_pace(Pace::kHead);
  } else if (direct) {
    input.plain_file = file;
  }
  return input;
}

}  // namespace trainer
