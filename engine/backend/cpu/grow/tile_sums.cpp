#include "engine/backend/cpu/grow/tile_sums.h"

#include <utility>

namespace trainer::cpu {
namespace {

Cell cell_of_counter(u64 counter) {
  return make_cell(static_cast<i64>(counter) >> kCounterGradientShift, counter & ((1U << kCounterCountShift) - 1),
                   static_cast<u32>(counter >> kCounterCountShift) & kCounterRows);
}

// Calls use(code, cell) for one lane's codes in [first_code, end_code).
template <typename Use>
void for_each_code(const TileSums& sums, std::size_t lane, std::size_t first_code, std::size_t end_code,
                   const Use& use) {
  if (sums.counters != nullptr) {
    const u64* counters = sums.counters + counter_at(0, lane);
    for (std::size_t code = first_code; code < end_code; ++code)
      use(code, cell_of_counter(counters[code * kHalfLanes]));
    return;
  }
  const u32* words = sums.planes + sums.shape.low_at(lane) + first_code * kCodeWords;
  if (!sums.has_high) {
    for (std::size_t code = first_code; code < end_code; ++code, words += kCodeWords)
      use(code, make_cell(static_cast<i32>(words[0]), words[kHalfLanes], words[2 * kHalfLanes]));
    return;
  }
  const u32* highs = sums.planes + sums.shape.high_at(lane);
  for (std::size_t code = first_code; code < end_code; ++code, words += kCodeWords) {
    const u32 high = highs[code * kHalfLanes];
    use(code, make_cell(i64{static_cast<i32>(high) >> 16} * (i64{1} << 32) + words[0],
                        (u64{high & 0xffff} << 32) | words[kHalfLanes], words[2 * kHalfLanes]));
  }
}

}  // namespace

Cell sum_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::size_t end_code) {
  if (sums.counters != nullptr) {
    const u64* counters = sums.counters + counter_at(0, lane);
    u64 counter = 0;
#pragma GCC unroll 4
    for (std::size_t code = first_code; code < end_code; ++code) counter += counters[code * kHalfLanes];
    return cell_of_counter(counter);
  }
  if (!sums.has_high) {
    const u32* words = sums.planes + sums.shape.low_at(lane) + first_code * kCodeWords;
    u32 gradient = 0;
    u32 hessian = 0;
    u32 count = 0;
#pragma GCC unroll 4
    for (std::size_t code = first_code; code < end_code; ++code, words += kCodeWords) {
      gradient += words[0];
      hessian += words[kHalfLanes];
      count += words[2 * kHalfLanes];
    }
    return make_cell(static_cast<i32>(gradient), hessian, count);
  }
  Cell sum = empty_cell();
  for_each_code(sums, lane, first_code, end_code, [&](std::size_t /*code*/, Cell cell) { sum = cell_plus(sum, cell); });
  return sum;
}

void read_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::span<Cell> cells) {
  for_each_code(sums, lane, first_code, first_code + cells.size(),
                [&](std::size_t code, Cell cell) { cells[code - first_code] = cell; });
}

void drain_cells(Cell* cells, TileShape shape, u32* planes) {
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    for (std::size_t code = 0; code < shape.codes_beside(lane); ++code) {
      const Sums sums = sums_of(std::exchange(cells[counter_at(code, lane)], empty_cell()));
      u32* words = planes + shape.low_at(lane) + code * kCodeWords;
      words[0] = static_cast<u32>(sums.gradient);
      words[kHalfLanes] = static_cast<u32>(sums.hessian);
      words[2 * kHalfLanes] = static_cast<u32>(sums.count);
      planes[shape.high_at(lane) + code * kHalfLanes] =
          (static_cast<u32>(sums.gradient >> 32) << 16) | static_cast<u32>(sums.hessian >> 32);
    }
  }
}

void clear_counters(u64* counters, TileShape shape) {
  for (const std::size_t lane : {std::size_t{0}, kHalfLanes})
    std::fill_n(counters + counter_at(0, lane), shape.codes_beside(lane) * kHalfLanes, 0);
}

}  // namespace trainer::cpu
