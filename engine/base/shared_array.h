// A read-only array that shares ownership of its storage: a vector, a mapped file or another array.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace trainer {

template <typename T>
class SharedArray : public std::span<const T> {
 public:
  SharedArray() = default;
  SharedArray(std::span<const T> view, std::shared_ptr<const void> owner)
      : std::span<const T>(view), owner_(std::move(owner)) {}
  explicit SharedArray(std::vector<T> values) : SharedArray(std::make_shared<std::vector<T>>(std::move(values))) {}

  [[nodiscard]] SharedArray slice(std::size_t first, std::size_t count) const {
    return {this->subspan(first, count), owner_};
  }

 private:
  explicit SharedArray(const std::shared_ptr<std::vector<T>>& values) : SharedArray(*values, values) {}

  std::shared_ptr<const void> owner_;
};

}  // namespace trainer
