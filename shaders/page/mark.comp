// Walks each row of a page down the splits made so far. One workgroup per chunk of rows (x) and tree (y).
// In:  forks, bins.
// Out: marks; counts, added to.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/route.glsl"
#include "shaders/page/page.glsl"

// clang-format off
CONST_ARRAY(Forks, Fork, 16);
// clang-format on

u32 mark_of(u32 row, i32 link) {
  while (link >= 0) {
    uvec4 route = ConstUvec4s(PASS.forks).at[2 * link];
    bool goes_left;
    if (route.x != kNone) {
      goes_left = byte_goes_left(route.y, row_byte(row, route.x));
    } else {
      Fork fork = Forks(PASS.forks).at[link];
      goes_left = row_goes_left(row, fork.feature, fork.choice, fork.left_bins);
    }
    link = i32(goes_left ? route.z : route.w);
  }
  return u32(~link);
}

void main() {
  u32 tree = gl_WorkGroupID.y;
  if (is_tree_idle(tree)) return;
  clear_mark_counts();
  [[dont_unroll]] for (u32 turn = 0u; turn < kPageTurns && own_row(turn) < params.row_count; ++turn) {
    u32 mark = mark_of(own_row(turn), ConstI32s(PASS.roots).at[tree]);
    U16s(PASS.marks).at[tree * params.row_count + own_row(turn)] = u16(mark);
    if (mark != kNoMark) atomicAdd(mark_counts[mark], 1u);
  }
  barrier();  // every row's count, before the totals are read
  for (u32 mark = gl_LocalInvocationID.x; mark < PASS.mark_count; mark += kThreads) {
    if (mark_counts[mark] != 0u) atomicAdd(U32s(PASS.counts).at[mark], mark_counts[mark]);
  }
}
