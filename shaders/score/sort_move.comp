// The second half of a radix sort's pass: moves each segment's rows to their digits' places, keeping their order.
// An invocation stands both for one digit and, in each turn, for one row.
// Twin: engine/objective/metrics/radix_sort.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/scan.glsl"

PARAMS(SortParams);

const u32 kWords = kScoreThreads / 32u;
shared u32 holders[kWords][kScoreThreads];  // for each digit, a bit for each invocation whose row has it
shared u32 next_place[kScoreThreads];       // by digit

// After all smaller digits, and after this digit's rows in earlier segments.
u32 first_place_of_digit(u32 segment) {
  u32 own_band = segment / params.band_segments;
  u32 total = 0u;
  u32 earlier = 0u;
  for (u32 band = 0u; band < params.band_count; ++band) {
    u32 count = ConstU32s(params.band_counts).at[band * kScoreThreads + THREAD];
    total += count;
    if (band < own_band) earlier += count;
  }
  for (u32 other = own_band * params.band_segments; other < segment; ++other) {
    earlier += ConstU32s(params.segment_counts).at[other * kScoreThreads + THREAD];
  }
  return u32(running_sum(u64vec2(total, 0u)).x) - total + earlier;
}

u32 holders_before(u32 digit) {
  u32 count = u32(bitCount(holders[THREAD / 32u][digit] & ((1u << THREAD % 32u) - 1u)));
  for (u32 word = 0u; word < THREAD / 32u; ++word) count += u32(bitCount(holders[word][digit]));
  return count;
}

void main() {
  u32 first = group_number() * kSegmentRows;
  if (first >= params.row_count) return;
  u32 place = first_place_of_digit(group_number());
  for (u32 turn = first; turn < min(first + kSegmentRows, params.row_count); turn += kScoreThreads) {
    u32 index = min(turn + THREAD, params.row_count - 1u);
    bool has_row = turn + THREAD < params.row_count;
    u64 key = ConstU64s(params.keys).at[index];
    u32 row = ConstU32s(params.rows).at[index];
    u32 digit = u32(key >> params.shift) % kScoreThreads;
    next_place[THREAD] = place;
    [[unroll]] for (u32 word = 0u; word < kWords; ++word) holders[word][THREAD] = 0u;
    barrier();  // the zeros, before the bits are set
    if (has_row) atomicOr(holders[THREAD / 32u][digit], 1u << THREAD % 32u);
    barrier();  // the bits, before they are counted
    if (has_row) {
      u32 target = next_place[digit] + holders_before(digit);
      U64s(params.sorted_keys).at[target] = key;
      U32s(params.sorted_rows).at[target] = row;
    }
    [[unroll]] for (u32 word = 0u; word < kWords; ++word) place += u32(bitCount(holders[word][THREAD]));
    barrier();  // this turn's reads, before the next one's writes
  }
}
