// Turns one tree's expansions into the next wave's children and work items. The round's trees append to the
// same lists. One invocation stands for one child, and all invocations call these functions together.
#ifndef SHADERS_GROW_WAVE_PLAN_GLSL
#define SHADERS_GROW_WAVE_PLAN_GLSL

#include "shaders/grow/growth.glsl"

shared u32 wave_summed_rows;
shared u32 wave_partitioned_rows;
shared u32 wave_trays;
// Counts of items are packed as partition | histogram << 16.
shared u32 wave_items;
shared uvec2 child_items[kThreads];  // its first within the tree, and how many
shared uvec3 wave_starts;            // this tree's first child, partition item and histogram item

// Call it a barrier before plan_wave.
void open_plan() {
  if (from_top() != 0u) return;
  wave_summed_rows = 0u;
  wave_partitioned_rows = 0u;
  wave_trays = 0u;
  wave_items = 0u;
  wave_starts = uvec3(0u);
}

// `shift` picks the kind from child_items.
void write_items(Uvec2s items, u32 shift, u32 child_count) {
  uvec3 team = find_team(child_count);
  if (team.x >= child_count) return;
  uvec2 own = (child_items[team.x] >> shift) & 0xffffu;
  [[dont_unroll]] for (u32 part = team.y; part < own.y; part += team.z) {
    items.at[own.x + part] = uvec2(wave_starts.x + team.x, part | (own.y << 16));
  }
}

void reserve_work(u32 parity, u32 child_count, u32 partition_items, u32 histogram_items) {
  WaveSizes sizes = WaveSizes(GROWTH.wave_sizes);
  u32 me = gl_LocalInvocationID.x;
  if (GROWTH.tree_count == 1u) {
    if (from_top() != 0u) return;
    sizes.at[parity].search_groups.x = child_count;
    sizes.at[parity].category_groups.x = child_count;
    sizes.at[parity].partition_groups.y = partition_items;
    sizes.at[parity].histogram_groups.y = histogram_items;
    sizes.at[parity].sparse_groups.y = histogram_items;
    return;
  }
  if (me == 0u) wave_starts.x = atomicAdd(sizes.at[parity].search_groups.x, child_count);
  if (me == 32u) wave_starts.y = atomicAdd(sizes.at[parity].partition_groups.y, partition_items);
  if (me == 64u) wave_starts.z = atomicAdd(sizes.at[parity].histogram_groups.y, histogram_items);
  if (me == 96u) {
    atomicAdd(sizes.at[parity].category_groups.x, child_count);
    atomicAdd(sizes.at[parity].sparse_groups.y, histogram_items);
  }
  barrier();  // the reserved starts, before all use them
}

u64 tray_address(u32 tray) { return GROWTH.trays + 16UL * (GROUP.x * GROWTH.tray_count + tray) * GROWTH.cell_count; }

// `parent_rows` is 0 but for left children, and `summed_rows` is 0 for a child that is not built.
void plan_wave(u32 parity, u32 child_count, WaveChild child, u32 parent_rows, u32 summed_rows) {
  u32 me = gl_LocalInvocationID.x;
  // For invocation 0, which has them by the time that it adds to them.
  Trees trees = Trees(GROWTH.trees);
  u32 tree = GROUP.x;
  u64 partitioned_rows = 0UL;
  u64 histogram_rows = 0UL;
  u32 expansions = 0u;
  u32 waves = 0u;
  if (me == 0u) {
    partitioned_rows = trees.at[tree].partitioned_rows;
    histogram_rows = trees.at[tree].histogram_rows;
    expansions = trees.at[tree].expansions;
    waves = trees.at[tree].waves;
  }
  if (summed_rows != 0u) atomicAdd(wave_summed_rows, summed_rows);
  if (parent_rows != 0u) atomicAdd(wave_partitioned_rows, parent_rows);
  barrier();  // the totals, before item sizes follow from them

  if (me < child_count) {
    // Every block runs every item, on an even share of the rows that it has of the node.
    u32 item_rows = histogram_item_rows(GROWTH.histogram_items_plan, wave_summed_rows / GROWTH.block_count);
    u32 histogram_parts = divide_up(divide_up(summed_rows, GROWTH.block_count), item_rows);
    u32 parts = divide_up(divide_up(parent_rows, GROWTH.block_count), GROWTH.partition_rows) | (histogram_parts << 16);
    child_items[me] = uvec2(atomicAdd(wave_items, parts), parts);
    child.sums = child.slot;
    if (histogram_parts > 1u - GROWTH.always_accumulates) {
      child.flags |= kChildAccumulates;
      if ((child.flags & kChildSifted) != 0u) child.sums = tray_address(atomicAdd(wave_trays, 1u));
    }
  }
  barrier();  // every child's items, before they are listed

  reserve_work(parity, child_count, wave_items & 0xffffu, wave_items >> 16);
  if (me < child_count) wave_children(parity).at[wave_starts.x + me] = child;
  write_items(Uvec2s(GROWTH.partition_items + 8UL * wave_starts.y), 0u, child_count);
  write_items(Uvec2s(GROWTH.histogram_items + 8UL * wave_starts.z), 16u, child_count);
  if (me != 0u) return;
  trees.at[tree].first_child = wave_starts.x;
  trees.at[tree].child_count = child_count;
  trees.at[tree].partitioned_rows = partitioned_rows + wave_partitioned_rows;
  trees.at[tree].histogram_rows = histogram_rows + wave_summed_rows;
  trees.at[tree].expansions = expansions + child_count / 2u;
  trees.at[tree].waves = waves + 1u;
}

// A child that takes no part in its wave.
WaveChild idle_child(u32 tree, u32 node) {
  return WaveChild(0UL, 0UL, node, 0u, kNone, tree, 0u, 0u, 0u, kNone, 0u, 0u, 0u, 0u);
}

u32 search_flags(u32 depth, u32 row_count) {
  if (!may_split_rows(GROWTH.rules, depth, row_count)) return 0u;
  return kChildSearched | (depth + 1u < GROWTH.rules.max_depth ? kChildMayGrow : 0u);
}

#endif
