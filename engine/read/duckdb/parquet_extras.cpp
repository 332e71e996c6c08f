#include "engine/read/duckdb/parquet_extras.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "engine/base/bytes.h"
#include "shaders/common/portable.h"

namespace trainer {
namespace {

// A page header, in Thrift's compact protocol. A field begins with a byte that holds the step from the last field's
// number and its type: 0x15 is the next field, a 32-bit number. Those are zigzag varints.
class PageHeader {
 public:
  explicit PageHeader(std::string_view bytes) : reader_(bytes, "") {
    constexpr u8 kNextNumber = 0x15;
    std::array<u32, 4> numbers{};  // the page's kind, its size unpacked and as stored, and perhaps a checksum
    std::size_t count = 0;
    u8 field = reader_.get<u8>();
    for (; field == kNextNumber && count < numbers.size(); field = reader_.get<u8>()) {
      const u64 zigzag = varint();
      numbers[count++] = static_cast<u32>((zigzag >> 1) ^ -(zigzag & 1));
    }
    if (count < numbers.size()) return;
    skip_fields(field, 0);
    size_bytes = bytes.size() - reader_.bytes_left();
    stored_bytes = numbers[2];
    checksum = numbers[3];
  }

  std::optional<u32> checksum;  // the rest is read only if there is one
  std::size_t size_bytes = 0;
  std::size_t stored_bytes = 0;

 private:
  enum Type : u8 { kTrue = 1, kFalse = 2, kShort = 4, kLong = 6, kBytes = 8, kStruct = 12 };

  u64 varint() {
    u64 value = 0;
    for (int shift = 0;; shift += 7) {
      const u64 byte = reader_.get<u8>();
      reader_.require(shift < 64, "");
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }

  void skip_fields(u8 field, int depth) {
    for (; field != 0; field = reader_.get<u8>()) {
      const int type = field & 15;
      if (field < 16) varint();
      if (type >= kShort && type <= kLong) {
        varint();
      } else if (type == kBytes) {
        reader_.get_raw(varint());
      } else if (type == kStruct && depth < 4) {
        skip_fields(reader_.get<u8>(), depth + 1);
      } else {
        reader_.require(type == kTrue || type == kFalse, "");
      }
    }
  }

  ByteReader reader_;
};

// A FlatBuffers table begins with the distance back to its list of fields: two sizes, then each field's offset.
struct FlatTable {
  std::string_view bytes;
  std::size_t at = 0;

  template <typename T>
  [[nodiscard]] T get(std::size_t place) const {
    return ByteReader(bytes.substr(min(place, bytes.size())), "").get<T>();
  }
  [[nodiscard]] FlatTable follow(std::size_t place) const { return {bytes, place + get<u32>(place)}; }
  // 0 if the field has its default.
  [[nodiscard]] std::size_t place_of(std::size_t field) const {
    const std::size_t list = at - static_cast<std::size_t>(get<i32>(at));
    const std::size_t offset = 4 + 2 * field < get<u16>(list) ? get<u16>(list + 4 + 2 * field) : 0;
    return offset == 0 ? 0 : at + offset;
  }
  template <typename T>
  [[nodiscard]] T value(std::size_t field, T usual) const {
    return place_of(field) == 0 ? usual : get<T>(place_of(field));
  }
  [[nodiscard]] FlatTable child(std::size_t field) const { return follow(place_of(field)); }
};

}  // namespace

bool pages_are_intact(const File& file, std::size_t offset, std::size_t size_bytes) {
  constexpr std::size_t kUsualHeaderBytes = 256;
  if (offset > file.size_bytes() || size_bytes > file.size_bytes() - offset) return false;
  std::string bytes;
  for (std::size_t wanted = kUsualHeaderBytes; size_bytes > 0;) {
    bytes.resize(min(wanted, size_bytes));
    file.read_at(offset, bytes);
    std::optional<PageHeader> header;
    try {
      header.emplace(bytes);
    } catch (const Error&) {
      // A header may hold the least and the greatest value, of any length.
      if (wanted >= size_bytes) return false;
      wanted *= 16;
      continue;
    }
    if (!header->checksum) return true;
    const std::size_t page_bytes = header->size_bytes + header->stored_bytes;
    // Some writers leave a header out of the size that they state.
    if (page_bytes > size_bytes) return true;
    bytes.resize(header->stored_bytes);
    file.read_at(offset + header->size_bytes, bytes);
    if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != *header->checksum) return false;
    offset += page_bytes;
    size_bytes -= page_bytes;
  }
  return true;
}

std::vector<double> duration_ticks(std::string_view arrow_schema) {
  // The numbers of fields and values in Arrow's Message.fbs and Schema.fbs.
  constexpr std::size_t kHeader = 2, kFields = 1, kTypeKind = 2, kType = 3, kUnit = 0;
  constexpr u8 kDuration = 18;
  constexpr u16 kMillisecond = 1;
  constexpr std::array<double, 4> kTicks = {1, 1e3, 1e6, 1e9};
  std::vector<double> ticks;
  try {
    // The message follows its length, and in all but old files a marker before that.
    const FlatTable start{arrow_schema};
    const FlatTable fields = start.follow(start.get<i32>(0) == -1 ? 8 : 4).child(kHeader).child(kFields);
    for (std::size_t column = 0; column < fields.get<u32>(fields.at); ++column) {
      const FlatTable field = fields.follow(fields.at + 4 + 4 * column);
      const bool is_duration = field.value<u8>(kTypeKind, 0) == kDuration;
      ticks.push_back(is_duration ? kTicks[field.child(kType).value(kUnit, kMillisecond) % kTicks.size()] : 0);
    }
  } catch (const Error&) {
    ticks.clear();
  }
  return ticks;
}

}  // namespace trainer
