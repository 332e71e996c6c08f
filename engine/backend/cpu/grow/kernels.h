// The grower's inner loops, compiled once for each instruction set. All sets give the same trees.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "engine/backend/cpu/grow/tile_sums.h"
#include "engine/grow/grower.h"

namespace trainer::cpu {

constexpr std::size_t kWordRows = 64;

enum class Merge { kSet, kAdd, kSubtract };

// The rules of a node below kHighRows rows, for lanes whose code 0 is the missing bin and whose other codes ascend
// by value. The ranges are those that the left side must fall in, and are not empty.
struct ScreenRules {
  i32 gradient;
  i32 hessian;
  i32 least_count;
  i32 most_count;
  i32 least_hessian;
  i32 most_hessian;
  i32 lambda_l1;  // rounded down
  float lambda_l2;
};

// Per lane, the two greatest float scores (negative where there is none) and the candidate that has the first.
struct Finalists {
  alignas(64) std::array<float, kLanes> first;
  alignas(64) std::array<float, kLanes> second;
  alignas(64) std::array<i32, kLanes> candidate;  // 2 * the last code on the left + (missing goes left)
};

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
  void (*list_bits)(std::span<const u64> words, u32 first_row, u32* rows);
  void (*fill_bits)(const u64* words, u16 value, std::span<u16> values);

  void (*pack)(std::span<const u32> narrow, u64* values);
  void (*merge)(u32* planes, bool has_high, Merge how, const TileSums& other);
  // Merges counters and zeroes them.
  void (*drain)(u32* planes, bool has_high, Merge how, u64* counters, u32 code_count);
  // Screens the first lanes, whose `code_counts` do not ascend. Meanwhile fetches `upcoming`, the planes that will be
  // needed next, unless that is null.
  void (*screen)(const TileSums& sums, std::span<const u32> code_counts, const ScreenRules& rules, const u32* upcoming,
                 Finalists& finalists);
};

// Those for vector_bytes().
const Kernels& grow_kernels();

}  // namespace trainer::cpu
