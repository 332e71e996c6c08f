// Gives the root's entries fine pairs, in the trees whose census asks for them. Workgroups (x) share each tree (y).
// In:  censuses, root_counts, gradients, largest.
// Out: entries at depth 0; fine_totals, added to.
// variants: INT64_ATOMICS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/growth.glsl"

shared Cell totals[kThreads];

void main() {
  u32 tree = gl_WorkGroupID.y;
  Census census = load_census(tree);
  if (!needs_fine_sums(GROWTH.rules, census)) return;
  TreeRules rules = tree_rules(GROWTH.rules, load_pair(params.largest, tree), round_number(tree), tree);
  Shifts shifts = refined(GROWTH.rules, rules, census).narrow;

  Uvec2s entries = Uvec2s(entries_address(tree, 0u));
  u32 count = U32s(GROWTH.root_counts).at[params.block * GROWTH.tree_count + tree];
  Cell total = empty_cell();
  for (u32 at = gl_GlobalInvocationID.x; at < count; at += gl_NumWorkGroups.x * kThreads) {
    u32 row = entries.at[at].x;
    u32 number = params.row_numbers != 0UL ? ConstU32s(params.row_numbers).at[row] : params.first_number + row;
    GradientPair pair = load_pair(params.gradients, tree * params.row_count + row);
    u32 fine = fine_pair(pair, shifts, draw(rules.rounding_key, number));
    entries.at[at] = uvec2(row, fine);
    total = cell_plus(total, cell_of_fine(fine));
  }
  totals[gl_LocalInvocationID.x] = total;
  barrier();  // every invocation's total, before the first adds them up
  if (gl_LocalInvocationID.x != 0u) return;
  for (u32 other = 1u; other < kThreads; ++other) total = cell_plus(total, totals[other]);
  add_to_cell(GROWTH.fine_totals, tree, total);
}
