// The running sums of the rows' marks, in the order of their places. One workgroup per tile. Stage 0 writes each
// tile's sum, and stage 1 the running sums.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/scan.glsl"

PARAMS(MarkParams);
ARRAY(SumPairs, u64vec2, 16);

void main() {
  u32 tile = group_number();
  if (tile * kTileRows >= params.order.row_count) return;
  u32 first = own_index() * kRowsPerThread;
  uvec2 marks[kRowsPerThread];
  u64vec2 own = u64vec2(0u);
  [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
    marks[turn] = uvec2(0u);
    if (first + turn < params.order.row_count)
      marks[turn] = ConstUvec2s(params.marks).at[ConstU32s(params.rows).at[first + turn]];
    own += u64vec2(marks[turn]);
  }
  u64vec2 sum = running_sum(own);
  if (params.stage == 0u) {
    if (THREAD == kScoreThreads - 1u) SumPairs(params.tile_sums).at[tile] = sum;
    return;
  }

  u64vec2 of_earlier_tiles = u64vec2(0u);
  for (u32 other = THREAD; other < tile; other += kScoreThreads)
    of_earlier_tiles += SumPairs(params.tile_sums).at[other];
  running_sum(of_earlier_tiles);
  sum += scanned[kScoreThreads - 1u] - own;
  for (u32 turn = 0u; turn < kRowsPerThread && first + turn < params.order.row_count; ++turn) {
    sum += u64vec2(marks[turn]);
    U64s(params.order.hits).at[first + turn] = sum.x;
    U64s(params.order.misses).at[first + turn] = sum.y;
  }
}
