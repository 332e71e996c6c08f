// Little-endian records for the binary file formats. The reader trusts nothing: every length is checked
// against the bytes that are left before anything is allocated.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/base/error.h"

namespace trainer {

static_assert(std::endian::native == std::endian::little);

// Structs qualify too, but must have no padding, or equal values would give unequal bytes.
template <typename T>
concept PlainBytes = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool>;

class ByteWriter {
 public:
  template <PlainBytes T>
  void put(const T& value) {
    put_raw({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
  void put_flag(bool flag) { put<std::uint8_t>(flag ? 1 : 0); }
  void put_count(std::size_t count) { put<std::uint64_t>(count); }
  void put_raw(std::string_view bytes) { bytes_.append(bytes); }

  // Takes a vector, a span or a string.
  template <typename Array>
  void put_array(const Array& values) {
    static_assert(PlainBytes<typename Array::value_type>);
    put_count(values.size());
    put_raw({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(typename Array::value_type)});
  }
  void put_text(std::string_view text) { put_array(text); }
  void put_texts(std::span<const std::string> texts) {
    put_count(texts.size());
    for (const std::string& text : texts) put_text(text);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class ByteReader {
 public:
  // `source` names the file in errors. `bytes` must outlive the reader.
  ByteReader(std::string_view bytes, std::string source) : rest_(bytes), source_(std::move(source)) {}

  // Reports a damaged file unless `sound`; `part` says what was being read.
  void require(bool sound, std::string_view part) const {
    if (!sound) fail(Fault::kData, "{}: the file is damaged or cut short ({})", source_, part);
  }

  template <PlainBytes T>
  T get() {
    T value;
    std::memcpy(&value, get_raw(sizeof(T)).data(), sizeof(T));
    return value;
  }
  bool get_flag() { return get<std::uint8_t>() != 0; }

  // A count of items that each take at least `item_bytes` of what is left.
  std::size_t get_count(std::size_t item_bytes) {
    const auto count = get<std::uint64_t>();
    require(count <= rest_.size() / item_bytes, "a length is larger than the file");
    return count;
  }
  std::string_view get_raw(std::size_t size_bytes) {
    require(size_bytes <= rest_.size(), "it ends too early");
    const std::string_view bytes = rest_.substr(0, size_bytes);
    rest_.remove_prefix(size_bytes);
    return bytes;
  }

  template <PlainBytes T>
  std::vector<T> get_array() {
    std::vector<T> values(get_count(sizeof(T)));
    const std::string_view bytes = get_raw(values.size() * sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  std::string get_text() { return std::string(get_raw(get_count(1))); }
  std::vector<std::string> get_texts() {
    std::vector<std::string> texts(get_count(sizeof(std::uint64_t)));
    for (std::string& text : texts) text = get_text();
    return texts;
  }

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }

 private:
  std::string_view rest_;
  std::string source_;
};

}  // namespace trainer
