// Memory for the histograms that are kept for subtraction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "engine/backend/cpu/grow/buffer.h"

namespace trainer::cpu {

class HistogramPool {
 public:
  explicit HistogramPool(std::size_t histogram_bytes) : histogram_bytes_(std::max(histogram_bytes, kCacheLineBytes)) {}

  // The latest one given back, which is the likeliest to be in a cache. Its contents are undefined.
  std::byte* take() {
    if (free_.empty()) {
      const std::size_t count = std::max<std::size_t>(1, kSlabBytes / histogram_bytes_);
      std::byte* slab = slabs_.emplace_back(count * histogram_bytes_).data();
      for (std::size_t i = count; i-- > 0;) free_.push_back(slab + i * histogram_bytes_);
    }
    std::byte* histogram = free_.back();
    free_.pop_back();
    return histogram;
  }

  // Leaves `histogram` null, which it may already be.
  void give_back(std::byte*& histogram) {
    if (histogram != nullptr) free_.push_back(std::exchange(histogram, nullptr));
  }

 private:
  static constexpr std::size_t kSlabBytes = std::size_t{8} << 20;

  std::size_t histogram_bytes_;
  std::vector<Buffer<std::byte>> slabs_;
  std::vector<std::byte*> free_;
};

}  // namespace trainer::cpu
