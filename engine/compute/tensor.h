// Ranges of device memory. Copies and slices share the memory, which returns to the pool with the last of them.
// Every operation takes its place in the device's queue: it sees all that was submitted before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/compute/device.h"

namespace trainer::compute {

struct Allocation;

enum class Placement {
  kDevice,
  kRows,        // for arrays that grow with the data. On the device if that leaves its headroom free, otherwise
                // streamed: kept in host memory, which shaders read and write across the bus
  kStreamed,    // as kRows, but streamed whatever the room
  kHostWrites,  // mapped; for small inputs. On the device where it can be, so reading it from the host is slow
  kHostReads,   // mapped and cached on the host; for small results. Shaders should store to it, not add
};

// Untyped bytes. The default one is empty, and its address is 0.
class Buffer {
 public:
  Buffer() = default;
  // Aligned to 256 bytes, and not cleared. `purpose` is a literal that names it in messages.
  Buffer(const Device& device, std::size_t size_bytes, const char* purpose, Placement placement = Placement::kDevice);

  [[nodiscard]] std::uint64_t address() const;
  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] bool empty() const { return size_bytes_ == 0; }
  [[nodiscard]] bool streamed() const;
  [[nodiscard]] Buffer slice_bytes(std::size_t offset, std::size_t size_bytes) const;

  // Repeats a 32-bit word, without waiting. The range starts at a multiple of 4 bytes, and ends at one or at
  // the end of its allocation.
  void fill(std::uint32_t word) const;
  // Does not wait, unless `source` is on another device. The sizes are equal.
  void copy_from(const Buffer& source) const;
  // These cover the first bytes.size() bytes, and return when `bytes` is no longer needed, or is complete.
  void write_bytes(std::span<const std::byte> bytes) const;
  void read_bytes(std::span<std::byte> bytes) const;

  [[nodiscard]] const Allocation* allocation() const { return allocation_.get(); }
  [[nodiscard]] std::size_t offset_bytes() const { return offset_bytes_; }

 protected:
  [[nodiscard]] std::byte* mapped() const;

 private:
  std::shared_ptr<const Allocation> allocation_;
  std::size_t offset_bytes_ = 0;
  std::size_t size_bytes_ = 0;
};

template <typename T>
class Tensor : public Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Tensor() = default;
  Tensor(const Device& device, std::size_t count, const char* purpose, Placement placement = Placement::kDevice)
      : Buffer(device, count * sizeof(T), purpose, placement) {}
  // Views any bytes as values of T.
  explicit Tensor(Buffer bytes) : Buffer(std::move(bytes)) {}

  [[nodiscard]] std::size_t size() const { return size_bytes() / sizeof(T); }
  [[nodiscard]] Tensor slice(std::size_t first, std::size_t count) const {
    return Tensor(slice_bytes(first * sizeof(T), count * sizeof(T)));
  }
  [[nodiscard]] Tensor prefix(std::size_t count) const { return slice(0, count); }

  void write(std::span<const T> values) const { write_bytes(std::as_bytes(values)); }
  void read(std::span<T> values) const { read_bytes(std::as_writable_bytes(values)); }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }

  // The memory itself, for the two host placements. Nothing waits: the caller knows from its tickets that no
  // submission in flight writes what it reads, or uses what it writes.
  [[nodiscard]] std::span<T> host() const { return {reinterpret_cast<T*>(mapped()), size()}; }
};

// A new tensor that holds a copy of a vector, array or span.
template <typename Values>
auto upload(const Device& device, const Values& values, const char* purpose, Placement placement = Placement::kDevice) {
  Tensor<std::remove_cvref_t<decltype(*values.data())>> tensor(device, values.size(), purpose, placement);
  tensor.write({values.data(), values.size()});
  return tensor;
}

}  // namespace trainer::compute
