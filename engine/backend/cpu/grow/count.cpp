#include "engine/backend/cpu/grow/count.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace trainer::cpu {
namespace {

constexpr std::size_t kRowsAhead = 16;
constexpr int kSecondLevel = 2;

// Loads limit the loop, so codes are read eight at a time, which takes a quarter less time on Zen 3.
template <std::size_t kCount>
[[gnu::always_inline]] inline void add_to_first_lanes(const u8* row, u64 value, u64* __restrict counters) {
  static_assert(std::endian::native == std::endian::little);
  u64 word = 0;
#pragma GCC unroll 16
  for (std::size_t lane = 0; lane < kCount; ++lane) {
    if (lane % sizeof(word) == 0) std::memcpy(&word, row + lane, sizeof(word));
    counters[((word >> (8 * (lane % sizeof(word)))) & 0xff) * kLanes + lane] += value;
  }
}

// With kIsPrefix the lanes are the first kCount, and their places are constants.
template <std::size_t kCount, bool kIsPrefix>
void count_lanes(const Panel& tile, u32 lane_mask, Chunk chunk, Upcoming upcoming, u64* __restrict counters) {
  std::array<std::size_t, kCount> lanes{};
  for (std::size_t i = 0; i < kCount; ++i, lane_mask &= lane_mask - 1) lanes[i] = std::countr_zero(lane_mask);
  const u8* codes = tile.codes;
  const std::size_t stride = tile.stride;
  const u8* next_codes = upcoming.rows.empty() ? nullptr : upcoming.tile->codes;
  const std::size_t next_stride = upcoming.rows.empty() ? 0 : upcoming.tile->stride;
  const std::size_t row_count = chunk.rows.size();
  // Upcoming rows are spread evenly over this loop; `pace` has 16 fraction bits.
  const std::size_t pace = (upcoming.rows.size() << 16) / row_count;
  for (std::size_t i = 0; i < min(kRowsAhead, row_count); ++i) __builtin_prefetch(codes + chunk.rows[i] * stride);
  for (std::size_t i = 0; i < row_count; ++i) {
    if (i + kRowsAhead < row_count) __builtin_prefetch(codes + chunk.rows[i + kRowsAhead] * stride);
    if (pace != 0) __builtin_prefetch(next_codes + upcoming.rows[(i * pace) >> 16] * next_stride, 0, kSecondLevel);
    const u8* row = codes + chunk.rows[i] * stride;
    const u64 value = chunk.values[i];
    if constexpr (kIsPrefix) {
      add_to_first_lanes<kCount>(row, value, counters);
    } else {
#pragma GCC unroll 16
      for (const std::size_t lane : lanes) counters[row[lane] * kLanes + lane] += value;
    }
  }
}

template <bool kIsPrefix, std::size_t... kIndices>
constexpr auto loops_by_count(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{count_lanes<kIndices + 1, kIsPrefix>...};
}

}  // namespace

void count_rows(const Panel& tile, u32 lane_mask, Chunk chunk, Upcoming upcoming, u64* counters) {
  static constexpr auto kPrefixLoops = loops_by_count<true>(std::make_index_sequence<kLanes>());
  static constexpr auto kOtherLoops = loops_by_count<false>(std::make_index_sequence<kLanes>());
  const auto& loops = std::has_single_bit(lane_mask + 1) ? kPrefixLoops : kOtherLoops;
  loops[std::popcount(lane_mask) - 1](tile, lane_mask, chunk, upcoming, counters);
}

}  // namespace trainer::cpu
