// Large zeroed arrays, in memory or in a temporary file.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "engine/base/shared_array.h"

namespace trainer {

// Pages are touched first by whichever thread fills them. With a `scratch_folder` they belong to a
// temporary file there, which the kernel can write out when memory runs short.
std::shared_ptr<void> allocate_zeroed(std::size_t size_bytes, const std::string& scratch_folder);

// A zeroed array that is filled in parallel and then shared.
template <typename T>
class LargeArray : public std::span<T> {
 public:
  LargeArray() = default;
  explicit LargeArray(std::size_t count, const std::string& scratch_folder = {})
      : LargeArray(allocate_zeroed(count * sizeof(T), scratch_folder), count) {}

  [[nodiscard]] SharedArray<T> share() const { return {*this, owner_}; }

 private:
  LargeArray(const std::shared_ptr<void>& owner, std::size_t count)
      : std::span<T>(static_cast<T*>(owner.get()), count), owner_(owner) {}

  std::shared_ptr<void> owner_;
};

}  // namespace trainer
