// Makes entries of a page's marked rows that are in the bag, quantized as quantize.comp and refine.comp do. One
// workgroup per chunk of rows (x) and tree (y). In:  marks, gradients, the trees' rules. Out: entries at depth 0; the
// marks' ranges, lengthened.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/page/page.glsl"

u32 quantized(GradientPair pair, u32 tree, u32 row) {
  u32 number = params.row_numbers != 0UL ? ConstU32s(params.row_numbers).at[row] : params.first_number + row;
  u32 noise = draw(ConstTrees(GROWTH.trees).at[tree].rules.rounding_key, number);
  Shifts shifts = ConstTrees(GROWTH.trees).at[tree].rules.narrow;
  return ConstTrees(GROWTH.trees).at[tree].rules.fine != 0u ? fine_pair(pair, shifts, noise)
                                                            : narrow_pair(pair, shifts, noise);
}

void main() {
  u32 tree = gl_WorkGroupID.y;
  if (is_tree_idle(tree)) return;
  clear_mark_counts();
  u32 places[kPageTurns];  // | mark: 16 | offset among the chunk's rows of that mark: 16 |
  GradientPair pairs[kPageTurns];
  [[unroll]] for (u32 turn = 0u; turn < kPageTurns; ++turn) {
    u32 at = tree * params.row_count + own_row(turn);
    places[turn] = own_row(turn) < params.row_count ? u32(ConstU16s(PASS.marks).at[at]) : kNoMark;
    pairs[turn] = GradientPair(0u, kOutOfBag);
    if (places[turn] != kNoMark) pairs[turn] = load_pair(params.gradients, at);
  }
  [[unroll]] for (u32 turn = 0u; turn < kPageTurns; ++turn) {
    if (pairs[turn].hessian != kOutOfBag)
      places[turn] = (places[turn] << 16) | atomicAdd(mark_counts[places[turn]], 1u);
  }
  barrier();  // every row's count, before the totals are claimed
  for (u32 mark = gl_LocalInvocationID.x; mark < PASS.mark_count; mark += kThreads) {
    u32 count = mark_counts[mark];
    if (count != 0u) mark_counts[mark] = atomicAdd(U32s(range_address(params.block, mark)).at[1], count);
  }
  barrier();  // the chunk's starts, before all read them
  Uvec2s entries = Uvec2s(entries_address(tree, 0u));
  [[unroll]] for (u32 turn = 0u; turn < kPageTurns; ++turn) {
    if (pairs[turn].hessian == kOutOfBag) continue;
    u32 place = mark_counts[places[turn] >> 16] + (places[turn] & 0xffffu);
    entries.at[place] = uvec2(own_row(turn), quantized(pairs[turn], tree, own_row(turn)));
  }
}
