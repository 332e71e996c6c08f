// Adds one output's (y) wide gradients to the leaves of the shared tree. A workgroup takes kOutputSumRows.
// Twin: sum_outputs in engine/backend/cpu/scorer.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

PARAMS(OutputSumParams);

// Small trees keep several copies of each sum, so that neighbouring lanes seldom add to one address. The sums of large
// trees that find no place here go straight to device memory.
const u32 kPlaces = 2048u;
shared u32 lows[kPlaces];
shared u32 highs[kPlaces];

void add(u64 sums, u32 copies, u32 sum, i64 value) {
  u32 place = sum * copies + THREAD % copies;
  if (place < kPlaces) {
    ADD_TO_SHARED(lows[place], highs[place], value);
  } else {
    atomic_add_64(sums + 8UL * sum, value);
  }
}

void main() {
  u32 output_number = gl_WorkGroupID.y;
  u32 copies = 1u << clamp(top_bit(kPlaces / (2u * params.max_leaves)), 0, 5);
  u64 sums = params.sums + 16UL * params.max_leaves * output_number;
  Shifts wide = wide_shifts(pair_at(params.largest, output_number), params.all_rows);
  for (u32 place = THREAD; place < kPlaces; place += kScoreThreads) lows[place] = highs[place] = 0u;
  barrier();  // the zeros, before the adds

  u64 gradients = output_number == 0u ? params.displaced : params.gradients + 8UL * output_number * params.row_count;
  u32 first = group_number() * kOutputSumRows;
  u32 end = min(first + kOutputSumRows, params.row_count);
  for (u32 start = first + THREAD; start < end; start += kTileRows) {
    // Every load comes before the first addition, so that they are all in flight at once.
    GradientPair pairs[kRowsPerThread];
    u32 leaves[kRowsPerThread];
    [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
      u32 row = min(start + turn * kScoreThreads, end - 1u);
      pairs[turn] = pair_at(gradients, row);
      leaves[turn] = u32(ConstU16s(params.leaves).at[row]);
    }
    [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
      if (start + turn * kScoreThreads >= end || pairs[turn].hessian == kOutOfBag) continue;
      add(sums, copies, 2u * leaves[turn], wide_value(pairs[turn].gradient, wide.gradient));
      add(sums, copies, 2u * leaves[turn] + 1u, wide_value(pairs[turn].hessian, wide.hessian));
    }
  }
  barrier();  // the adds, before they are read
  for (u32 sum = THREAD; sum < min(2u * params.max_leaves, kPlaces / copies); sum += kScoreThreads) {
    i64 total = i64(0);
    for (u32 place = sum * copies; place < (sum + 1u) * copies; ++place) total += joined(lows[place], highs[place]);
    if (total != 0) atomic_add_64(sums + 8UL * sum, total);
  }
}
