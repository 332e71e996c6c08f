// A large uninitialised array, aligned for vectors and on huge pages where the system has them.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace trainer::cpu {

// The result is for std::free. Throws std::bad_alloc.
void* allocate_aligned(std::size_t size_bytes);

template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) : values_(static_cast<T*>(allocate_aligned(count * sizeof(T)))) {}

  [[nodiscard]] T* data() const { return values_.get(); }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(T* values) const { std::free(values); }
  };

  std::unique_ptr<T, Free> values_;
};

constexpr std::size_t kCacheLineBytes = 64;

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) { return (count + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t count, std::size_t unit) { return divide_up(count, unit) * unit; }

}  // namespace trainer::cpu
