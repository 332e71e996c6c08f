// How the members of a team, devices or MPI ranks, combine integers. All must make the same calls with the same
// sizes, and each call waits for all of them.
#pragma once

#include <cstddef>
#include <span>

#include "shaders/common/portable.h"

namespace trainer {

class Collective {
 public:
  virtual ~Collective() = default;

  [[nodiscard]] virtual u32 rank() const = 0;
  [[nodiscard]] virtual u32 size() const = 0;

  // Word by word and in place. Sums wrap, so they serve for signed numbers too.
  virtual void sum(std::span<u64> words) = 0;
  virtual void maximum(std::span<u64> words) = 0;

  // `words` is one part for each member, of sizes `part_sizes`. `own` gets the sum of this member's parts.
  virtual void sum_parts(std::span<const u64> words, std::span<const std::size_t> part_sizes, std::span<u64> own) = 0;
};

}  // namespace trainer
