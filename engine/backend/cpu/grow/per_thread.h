// Scratch state for each worker thread.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "engine/base/parallel.h"

namespace trainer::cpu {

// A thread makes its own value, and only if it gets work. The thread count must not change meanwhile.
template <typename T>
class PerThread {
 public:
  explicit PerThread(std::function<T()> make) : make_(std::move(make)), values_(thread_count()) {}

  T& own() {
    std::optional<T>& value = values_[thread_index()];
    if (!value) value.emplace(make_());
    return *value;
  }

 private:
  std::function<T()> make_;
  std::vector<std::optional<T>> values_;
};

}  // namespace trainer::cpu
