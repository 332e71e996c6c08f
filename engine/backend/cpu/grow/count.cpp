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
    counters[counter_at(0, lane) + ((word >> (8 * (lane % sizeof(word)))) & 0xff) * kHalfLanes] += value;
  }
}

// Calls add(the row's codes, its value) on each row.
template <typename Add>
[[gnu::always_inline]] inline void for_each_row(const Panel& tile, PackedRows chunk, Upcoming upcoming,
                                                const Add& add) {
  const u8* codes = tile.codes;
  const std::size_t stride = tile.stride;
  const std::size_t row_count = chunk.rows.size();
  // Where rows are short and none is skipped, the processor fetches them by itself.
  if (stride == kLanes && chunk.rows.back() - chunk.rows.front() + 1 == row_count) {
    codes += chunk.rows.front() * kLanes;
    for (std::size_t i = 0; i < row_count; ++i) add(codes + i * kLanes, chunk.values[i]);
    return;
  }
  const u8* next_codes = upcoming.rows.empty() ? nullptr : upcoming.tile->codes;
  const std::size_t next_stride = upcoming.rows.empty() ? 0 : upcoming.tile->stride;
  // Upcoming rows are spread evenly over this loop; `pace` has 16 fraction bits.
  const std::size_t pace = (upcoming.rows.size() << 16) / row_count;
  for (std::size_t i = 0; i < min(kRowsAhead, row_count); ++i) __builtin_prefetch(codes + chunk.rows[i] * stride);
  std::size_t i = 0;
  if (pace == 0) {
    for (; i + kRowsAhead < row_count; ++i) {
      __builtin_prefetch(codes + chunk.rows[i + kRowsAhead] * stride);
      add(codes + chunk.rows[i] * stride, chunk.values[i]);
    }
  }
  for (; i < row_count; ++i) {
    if (i + kRowsAhead < row_count) __builtin_prefetch(codes + chunk.rows[i + kRowsAhead] * stride);
    if (pace != 0) __builtin_prefetch(next_codes + upcoming.rows[(i * pace) >> 16] * next_stride, 0, kSecondLevel);
    add(codes + chunk.rows[i] * stride, chunk.values[i]);
  }
}

enum class Lanes { kFirst, kScattered, kGathered };

// `bytes` has the place in a row of each lane's code.
template <std::size_t kCount, Lanes kWhich>
void count_lanes(const Panel& tile, const u8* bytes, PackedRows chunk, Upcoming upcoming, u64* __restrict counters) {
  std::array<std::size_t, kCount> places{};
  std::array<u64*, kCount> firsts{};
  for (std::size_t i = 0; i < kCount && kWhich != Lanes::kFirst; ++i) {
    places[i] = bytes[i];
    firsts[i] = counters + counter_at(0, bytes[i] % kLanes);
  }
  for_each_row(
      tile, chunk, upcoming, [&](const u8* row, u64 value) __attribute__((always_inline)) {
        if constexpr (kWhich == Lanes::kFirst) {
          add_to_first_lanes<kCount>(row, value, counters);
        } else {
#pragma GCC unroll 16
          for (std::size_t i = 0; i < kCount; ++i) {
            u64* first = kWhich == Lanes::kGathered ? counters + counter_at(0, i) : firsts[i];
            first[row[places[i]] * kHalfLanes] += value;
          }
        }
      });
}

template <Lanes kWhich>
constexpr auto kLoopsByCount = []<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array{count_lanes<kIndices + 1, kWhich>...};
}
(std::make_index_sequence<kLanes>());

}  // namespace

void count_rows(const Panel& tile, u32 lane_mask, PackedRows chunk, Upcoming upcoming, u64* counters) {
  if (std::has_single_bit(lane_mask + 1)) {
    kLoopsByCount<Lanes::kFirst>[std::countr_one(lane_mask) - 1](tile, nullptr, chunk, upcoming, counters);
    return;
  }
  std::array<u8, kLanes> bytes{};
  std::size_t count = 0;
  for (; lane_mask != 0; lane_mask &= lane_mask - 1) bytes[count++] = static_cast<u8>(std::countr_zero(lane_mask));
  kLoopsByCount<Lanes::kScattered>[count - 1](tile, bytes.data(), chunk, upcoming, counters);
}

void count_gathered(const Panel& tile, std::span<const u8> bytes, PackedRows chunk, u64* counters) {
  kLoopsByCount<Lanes::kGathered>[bytes.size() - 1](tile, bytes.data(), chunk, {}, counters);
}

}  // namespace trainer::cpu
