// A *tile* is 16 byte columns, its *lanes*; a byte is a *code*. A tile's sums are held [code][lane], so that one
// vector sees the same threshold of 16 features. They have two forms:
//   counters: one word each, gradient * 2^37 + count * 2^26 + hessian, for up to kCounterRows rows. Adding a row
//             is one instruction per lane, and the 32 KiB of a tile stay in the first-level cache.
//   planes:   [code][gradient, hessian, count][lane], 32 bits each, then [code][lane] with the next 16 bits of the
//             gradient over those of the hessian. The second part is kept only from kHighRows rows, and in
//             fine trees. Those count in Cells.
#pragma once

#include <cstddef>
#include <span>

#include "shaders/common/sums.h"

namespace trainer::cpu {

constexpr std::size_t kLanes = 16;
constexpr std::size_t kCodes = 256;
constexpr std::size_t kCodeWords = 3 * kLanes;
constexpr u32 kCounterRows = 2047;
constexpr u32 kHighRows = 65536;
constexpr u32 kCounterCountShift = 26;
constexpr u32 kCounterGradientShift = 37;

// A view of one of the two forms.
struct TileSums {
  const u64* counters = nullptr;
  const u32* planes = nullptr;
  u32 code_count = 0;
  bool has_high = false;
};

// The sum of one lane's codes in [first_code, end_code).
Cell sum_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::size_t end_code);
// Copies out one lane's codes from `first_code`.
void read_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::span<Cell> cells);
// Turns cells [code][lane] into planes with both parts, and empties them.
void drain_cells(Cell* cells, u32 code_count, u32* planes);

}  // namespace trainer::cpu
