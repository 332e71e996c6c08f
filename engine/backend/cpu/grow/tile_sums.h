// A *tile* is 16 byte columns, its *lanes*; a byte is a *code*. Each *half* of a tile's lanes has its sums held
// [code][lane], so that one vector sees the same threshold of 8 features, and a half with few codes costs little.
// Sums have two forms:
//   counters: one word each, gradient * 2^37 + count * 2^26 + hessian, for up to kCounterRows rows. Adding a row
//             is one instruction per lane, and the 32 KiB of a tile stay in the first-level cache.
//   planes:   [code][gradient, hessian, count][lane], 32 bits each, then [code][lane] with the next 16 bits of the
//             gradient over those of the hessian. The second part is kept only from kHighRows rows, and in
//             fine trees. Those count in Cells, which lie as counters do.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "shaders/common/sums.h"

namespace trainer::cpu {

constexpr std::size_t kLanes = 16;
constexpr std::size_t kHalfLanes = kLanes / 2;
constexpr std::size_t kCodes = 256;
constexpr std::size_t kCodeWords = 3 * kHalfLanes;
constexpr u32 kCounterRows = 2047;
constexpr u32 kHighRows = 65536;
constexpr u32 kCounterCountShift = 26;
constexpr u32 kCounterGradientShift = 37;

constexpr std::size_t counter_at(std::size_t code, std::size_t lane) {
  return (lane / kHalfLanes * kCodes + code) * kHalfLanes + lane % kHalfLanes;
}

struct TileShape {
  std::array<u32, 2> half_codes{};  // the most that a lane of each half has

  [[nodiscard]] u32 codes_beside(std::size_t lane) const { return half_codes[lane / kHalfLanes]; }
  // Where code 0 is in each part of the planes.
  [[nodiscard]] std::size_t low_at(std::size_t lane) const {
    return lane / kHalfLanes * half_codes[0] * (kCodeWords + kHalfLanes) + lane % kHalfLanes;
  }
  [[nodiscard]] std::size_t high_at(std::size_t lane) const { return low_at(lane) + codes_beside(lane) * kCodeWords; }
};

// A view of one of the two forms.
struct TileSums {
  const u64* counters = nullptr;
  const u32* planes = nullptr;
  TileShape shape;
  bool has_high = false;
};

// The sum of one lane's codes in [first_code, end_code).
Cell sum_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::size_t end_code);
// Copies out one lane's codes from `first_code`.
void read_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::span<Cell> cells);
// Turns cells into planes with both parts, and empties them.
void drain_cells(Cell* cells, TileShape shape, u32* planes);
void clear_counters(u64* counters, TileShape shape);

}  // namespace trainer::cpu
