// What the kernels that list a page's rows by node share. They have the push constants of a growth kernel, and since
// they note no leaves, `leaves` carries the address of their PagePass. Mark m is child m of the wave, and node m of its
// ranges.
#ifndef SHADERS_PAGE_PAGE_GLSL
#define SHADERS_PAGE_PAGE_GLSL

#include "shaders/grow/growth.glsl"
#include "shaders/page/state.h"

// clang-format off
CONST_ARRAY(PagePasses, PagePass, 16);
#define PASS PagePasses(params.leaves).at[0]
// clang-format on

shared u32 mark_counts[kMostMarks];

u32 own_row(u32 turn) { return (gl_WorkGroupID.x * kPageTurns + turn) * kThreads + gl_LocalInvocationID.x; }

bool is_tree_idle(u32 tree) { return ConstI32s(PASS.roots).at[tree] == ~i32(kNoMark); }

void clear_mark_counts() {
  for (u32 mark = gl_LocalInvocationID.x; mark < PASS.mark_count; mark += kThreads) mark_counts[mark] = 0u;
  barrier();  // the zeros, before rows are counted
}

#endif
