// The first half of a radix sort's pass: counts the digits of each segment. One workgroup per segment.
// Out: segment_counts, overwritten; band_counts, added to.
// Twin: engine/objective/metrics/radix_sort.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

PARAMS(SortParams);

shared u32 counts[kScoreThreads];  // by digit

void main() {
  u32 segment = group_number();
  u32 first = segment * kSegmentRows;
  if (first >= params.row_count) return;
  counts[THREAD] = 0u;
  barrier();  // the zeros, before the counting
  for (u32 index = first + THREAD; index < min(first + kSegmentRows, params.row_count); index += kScoreThreads) {
    atomicAdd(counts[u32(ConstU64s(params.keys).at[index] >> params.shift) % kScoreThreads], 1u);
  }
  barrier();  // the counting, before the counts are read
  U32s(params.segment_counts).at[segment * kScoreThreads + THREAD] = counts[THREAD];
  if (counts[THREAD] != 0u) {
    atomicAdd(U32s(params.band_counts).at[segment / params.band_segments * kScoreThreads + THREAD], counts[THREAD]);
  }
}
