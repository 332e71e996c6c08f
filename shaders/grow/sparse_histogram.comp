// Adds a node's entries to the cells that their rows list. Several workgroups (x) share each work item (y).
// In:  entries, sparse rows.
// Out: the sparse cells of the child's histogram, added to.
// variants: INT64_ATOMICS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/growth.glsl"

void main() {
  uvec2 item;
  if (!find_histogram_item(item)) return;
  WaveChild child = wave_children(params.step).at[item.x];
  uvec2 share = share_of(ConstUvec2s(range_address(params.block, child.node)).at[0], item.y);
  u32 fine = ConstTrees(GROWTH.trees).at[child.tree].rules.fine;
  for (u32 at = share.x + gl_GlobalInvocationID.x; at < share.y; at += gl_NumWorkGroups.x * kThreads) {
    uvec2 entry = ConstUvec2s(entries_address(child.tree, child.depth)).at[at];
    Cell cell = cell_of_entry(entry.y, fine);
    u32 end = ConstU32s(params.sparse_starts).at[entry.x + 1u];
    for (u32 i = ConstU32s(params.sparse_starts).at[entry.x]; i < end; ++i) {
      add_to_cell(child.sums, ConstU32s(params.sparse_cells).at[i], cell);
    }
  }
}
