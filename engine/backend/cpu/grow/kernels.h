// The grower's loops over rows, compiled once for each instruction set. All sets give the same trees.
#pragma once

#include <cstddef>
#include <span>

#include "engine/backend/cpu/grow/tile_sums.h"
#include "engine/grow/grower.h"

namespace trainer::cpu {

constexpr std::size_t kWordRows = 64;

struct Kernels {
  // Writes each row's narrow value, or 0 if it is out of the bag, and returns their census. `numbers` may be null, for
  // numbers that count from `first_number`.
  Census (*quantize)(std::span<const GradientPair> pairs, const TreeRules& rules, const u32* numbers, u32 first_number,
                     u32* narrow);
  // Adds the wide values of the rows in the bag to their leaves.
  void (*sum_leaves)(std::span<const GradientPair> pairs, Shifts wide, const u16* leaves, std::span<LeafSums> sums);
  // Moves the values whose flag is 1 before those whose flag is 0, keeping order, and counts them.
  // `spare` has room for as many values.
  std::size_t (*partition)(std::span<u32> values, const u8* flags, u32* spare);
  // Those of RowBits. The first returns the count taken.
  u32 (*take_bits)(std::span<u64> words, const u8* codes, const u8* is_taken, u64* taken);
  void (*list_bits)(std::span<const u64> words, u32 first_row, std::span<u32> rows, const u32* by_place, u32* values);
  void (*fill_bits)(const u64* words, u16 value, std::span<u16> values);
  // Writes first, first + 1, ..
  void (*count_up)(u32 first, std::span<u32> rows);
};

// Those for vector_bytes().
const Kernels& grow_kernels();

}  // namespace trainer::cpu
