#include "engine/backend/cpu/grow/tile_sums.h"

#include <utility>

namespace trainer::cpu {
namespace {

Cell cell_of_counter(u64 counter) {
  return make_cell(static_cast<i64>(counter) >> kCounterGradientShift, counter & ((1U << kCounterCountShift) - 1),
                   static_cast<u32>(counter >> kCounterCountShift) & kCounterRows);
}

Cell cell_of_planes(const TileSums& sums, std::size_t lane, std::size_t code) {
  const u32* words = sums.planes + code * kCodeWords + lane;
  if (!sums.has_high) return make_cell(static_cast<i32>(words[0]), words[kLanes], words[2 * kLanes]);
  const u32 high = sums.planes[sums.code_count * kCodeWords + code * kLanes + lane];
  return make_cell(i64{static_cast<i32>(high) >> 16} * (i64{1} << 32) + words[0],
                   (u64{high & 0xffff} << 32) | words[kLanes], words[2 * kLanes]);
}

}  // namespace

Cell sum_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::size_t end_code) {
  if (sums.counters != nullptr) {
    u64 counter = 0;
    for (std::size_t code = first_code; code < end_code; ++code) counter += sums.counters[code * kLanes + lane];
    return cell_of_counter(counter);
  }
  Cell sum = empty_cell();
  for (std::size_t code = first_code; code < end_code; ++code) sum = cell_plus(sum, cell_of_planes(sums, lane, code));
  return sum;
}

void read_codes(const TileSums& sums, std::size_t lane, std::size_t first_code, std::span<Cell> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t code = first_code + i;
    cells[i] = sums.counters != nullptr ? cell_of_counter(sums.counters[code * kLanes + lane])
                                        : cell_of_planes(sums, lane, code);
  }
}

void drain_cells(Cell* cells, u32 code_count, u32* planes) {
  u32* high = planes + code_count * kCodeWords;
  for (std::size_t code = 0; code < code_count; ++code) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Sums sums = sums_of(std::exchange(cells[code * kLanes + lane], empty_cell()));
      u32* words = planes + code * kCodeWords + lane;
      words[0] = static_cast<u32>(sums.gradient);
      words[kLanes] = static_cast<u32>(sums.hessian);
      words[2 * kLanes] = static_cast<u32>(sums.count);
      high[code * kLanes + lane] = (static_cast<u32>(sums.gradient >> 32) << 16) | static_cast<u32>(sums.hessian >> 32);
    }
  }
}

}  // namespace trainer::cpu
