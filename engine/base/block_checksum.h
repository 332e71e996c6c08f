// A checksum for gigabytes: the hash of the hashes of blocks, so that it can be taken on all threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/checksum.h"
#include "engine/base/parallel.h"

namespace trainer {

inline constexpr std::size_t kChecksumBlockBytes = std::size_t{1} << 20;

// The bytes of a vector or a span.
template <typename Array>
std::string_view bytes_of(const Array& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])};
}

inline std::vector<std::uint64_t> block_sums(std::string_view bytes) {
  std::vector<std::uint64_t> sums((bytes.size() + kChecksumBlockBytes - 1) / kChecksumBlockBytes);
  parallel_for(sums.size(),
               [&](std::size_t i) { sums[i] = checksum(bytes.substr(i * kChecksumBlockBytes, kChecksumBlockBytes)); });
  return sums;
}

inline std::uint64_t block_checksum(std::string_view bytes) { return checksum(bytes_of(block_sums(bytes))); }

}  // namespace trainer
