// The grower's loops over a tile's sums, compiled once for each instruction set. All sets give the same trees.
#pragma once

#include <array>
#include <span>

#include "engine/backend/cpu/grow/tile_sums.h"

namespace trainer::cpu {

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

// Some of a node's rows, ascending, and their narrow values.
struct Chunk {
  std::span<const u32> rows;
  std::span<const u32> narrow;
};

// By lane.
struct LaneSums {
  alignas(64) std::array<i32, kLanes> gradients;
  alignas(64) std::array<i32, kLanes> hessians;
  alignas(64) std::array<i32, kLanes> counts;

  [[nodiscard]] Cell cell(std::size_t lane) const { return make_cell(gradients[lane], hessians[lane], counts[lane]); }
};

constexpr u32 kShuffleSteps = 6;
constexpr u32 kFewPlaces = 256;

// `shuffled`, given what TileKernels::draw_halves writes for its key.
inline u32 shuffled_by_steps(const u32* steps, u32 half_bits, u32 place, u32 count) {
  const std::size_t size = std::size_t{1} << half_bits;
  u32 high = place >> half_bits;
  u32 low = place & static_cast<u32>(size - 1);
  do {
#pragma GCC unroll 3
    for (std::size_t step = 0; step < kShuffleSteps; step += 2) {
      high ^= steps[step * size + low];
      low ^= steps[(step + 1) * size + high];
    }
    place = (high << half_bits) | low;
  } while (place >= count);
  return place;
}

struct TileKernels {
  // Gives narrow values the form of counters.
  void (*pack)(std::span<const u32> narrow, u64* values);
  void (*merge)(u32* planes, bool has_high, Merge how, const TileSums& other);
  // Merges counters and zeroes them.
  void (*drain)(u32* planes, bool has_high, Merge how, u64* counters, TileShape shape);
  // Screens the first lanes, whose `code_counts` do not ascend. Meanwhile fetches `upcoming`, the planes that will be
  // needed next, unless that is null.
  void (*screen)(const TileSums& sums, std::span<const u32> code_counts, const ScreenRules& rules, const u32* upcoming,
                 Finalists& finalists);
  // For each lane in the mask, sums the rows whose code is below the lane's end. `codes` is [row][stride], and the rows
  // are fewer than kHighRows.
  void (*sum_below)(const u8* codes, std::size_t stride, Chunk chunk, u32 lane_mask,
                    const std::array<i32, kLanes>& ends, LaneSums& sums);
  // Writes draw(key, (step << 16) + half) to draws[(step << half_bits) + half], cut to half_bits.
  void (*draw_halves)(u64 key, u32 half_bits, std::span<u32> draws);
  // Writes shuffled_by_steps for every place of fewer than kFewPlaces, for which `places` has room.
  void (*shuffle_few)(const u32* steps, u32 half_bits, u32 count, u8* places);
};

// Those for vector_bytes().
const TileKernels& tile_kernels();

}  // namespace trainer::cpu
