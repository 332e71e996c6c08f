// Gives each mark room among its tree's entries. One workgroup.
// In:  counts, which it clears for the next page.
// Out: the marks' ranges, empty and at their starts.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/page/page.glsl"

shared u32 mark_trees[kMostMarks];

void main() {
  for (u32 mark = gl_LocalInvocationID.x; mark < PASS.mark_count; mark += kThreads) {
    mark_counts[mark] = U32s(PASS.counts).at[mark];
    mark_trees[mark] = wave_children(params.step).at[mark].tree;
    U32s(PASS.counts).at[mark] = 0u;
  }
  barrier();  // all counts, before those of earlier marks are read
  for (u32 mark = gl_LocalInvocationID.x; mark < PASS.mark_count; mark += kThreads) {
    u32 start = 0u;
    for (u32 other = 0u; other < mark; ++other)
      start += mark_trees[other] == mark_trees[mark] ? mark_counts[other] : 0u;
    Uvec2s(range_address(params.block, mark)).at[0] = uvec2(start);
  }
}
