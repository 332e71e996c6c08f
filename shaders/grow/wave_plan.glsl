// Turns one tree's expansions into the next wave's children and work items. The round's trees append to the
// same lists. One invocation stands for one child, and all invocations call these functions together.
#ifndef SHADERS_GROW_WAVE_PLAN_GLSL
#define SHADERS_GROW_WAVE_PLAN_GLSL

#include "shaders/grow/growth.glsl"

shared u32 running_sums[2][kThreads];
shared u32 wave_built_rows;
shared u32 wave_partitioned_rows;
shared uvec3 wave_starts;  // this tree's first child, partition item and histogram item

// Leaves the inclusive sums of `value` in running_sums[0], of which only the first `count` and the returned
// total mean anything.
u32 scan_workgroup(u32 value, u32 count) {
  u32 me = gl_LocalInvocationID.x;
  u32 source = u32(top_bit(max(count, 1u) - 1u) + 1) & 1u;
  running_sums[source][me] = value;
  for (u32 gap = 1u; gap < count; gap *= 2u) {
    barrier();  // the previous step's sums, before neighbours read them
    if (me >= gap) value += running_sums[source][me - gap];
    source ^= 1u;
    running_sums[source][me] = value;
  }
  barrier();  // the final sums, before any is read
  return running_sums[0][max(count, 1u) - 1u];
}

// Lists the parts of each child. The children's running counts are the 16 bits at `shift` of running_sums[0].
void write_items(Uvec2s items, u32 item_count, u32 shift, u32 child_count) {
  for (u32 item = gl_LocalInvocationID.x; item < item_count; item += kThreads) {
    u32 low = 0u;
    for (u32 high = child_count - 1u; low < high;) {
      u32 middle = (low + high) >> 1;
      if (((running_sums[0][middle] >> shift) & 0xffffu) <= item) {
        low = middle + 1u;
      } else {
        high = middle;
      }
    }
    u32 first = low == 0u ? 0u : (running_sums[0][low - 1u] >> shift) & 0xffffu;
    u32 parts = ((running_sums[0][low] >> shift) & 0xffffu) - first;
    items.at[item] = uvec2(wave_starts.x + low, (item - first) | (parts << 16));
  }
}

void reserve_work(u32 parity, u32 child_count, u32 partition_items, u32 histogram_items) {
  WaveSizes sizes = WaveSizes(GROWTH.wave_sizes);
  u32 me = gl_LocalInvocationID.x;
  if (me == 0u) wave_starts.x = atomicAdd(sizes.at[parity].search_groups.x, child_count);
  if (me == 32u) wave_starts.y = atomicAdd(sizes.at[parity].partition_groups.y, partition_items);
  if (me == 64u) wave_starts.z = atomicAdd(sizes.at[parity].histogram_groups.y, histogram_items);
  if (me == 96u) {
    atomicAdd(sizes.at[parity].category_groups.x, child_count);
    atomicAdd(sizes.at[parity].sparse_groups.y, histogram_items);
  }
  barrier();  // the reserved starts, before all use them
}

// `parent_rows` is 0 but for left children, and `built_rows` is 0 for a child that is not built.
void plan_wave(u32 parity, u32 child_count, WaveChild child, u32 parent_rows, u32 built_rows) {
  u32 me = gl_LocalInvocationID.x;
  // For invocation 0, which has them by the time that it adds to them.
  Trees trees = Trees(GROWTH.trees);
  u32 tree = gl_WorkGroupID.x;
  u64 partitioned_rows = 0UL;
  u64 histogram_rows = 0UL;
  u32 expansions = 0u;
  u32 waves = 0u;
  if (me == 0u) {
    partitioned_rows = trees.at[tree].partitioned_rows;
    histogram_rows = trees.at[tree].histogram_rows;
    expansions = trees.at[tree].expansions;
    waves = trees.at[tree].waves;
    wave_built_rows = 0u;
    wave_partitioned_rows = 0u;
  }
  barrier();  // the cleared totals, before rows are added
  if (built_rows != 0u) atomicAdd(wave_built_rows, built_rows);
  if (parent_rows != 0u) atomicAdd(wave_partitioned_rows, parent_rows);
  barrier();  // the totals, before item sizes follow from them

  // Every block runs every item, on an even share of the rows that it has of the node.
  u32 item_rows = histogram_item_rows(GROWTH.histogram_items_plan, wave_built_rows / GROWTH.block_count);
  u32 histogram_parts = divide_up(divide_up(built_rows, GROWTH.block_count), item_rows);
  u32 partition_parts = divide_up(divide_up(parent_rows, GROWTH.block_count), GROWTH.partition_rows);
  if (histogram_parts > 1u - GROWTH.always_accumulates) child.flags |= kChildAccumulates;
  u32 totals = scan_workgroup(partition_parts | (histogram_parts << 16), child_count);

  reserve_work(parity, child_count, totals & 0xffffu, totals >> 16);
  if (me < child_count) wave_children(parity).at[wave_starts.x + me] = child;
  write_items(Uvec2s(GROWTH.partition_items + 8UL * wave_starts.y), totals & 0xffffu, 0u, child_count);
  write_items(Uvec2s(GROWTH.histogram_items + 8UL * wave_starts.z), totals >> 16, 16u, child_count);
  if (me != 0u) return;
  trees.at[tree].first_child = wave_starts.x;
  trees.at[tree].child_count = child_count;
  trees.at[tree].partitioned_rows = partitioned_rows + wave_partitioned_rows;
  trees.at[tree].histogram_rows = histogram_rows + wave_built_rows;
  trees.at[tree].expansions = expansions + child_count / 2u;
  trees.at[tree].waves = waves + 1u;
}

// A child that takes no part in its wave.
WaveChild idle_child(u32 tree, u32 node) { return WaveChild(0UL, node, 0u, kNone, tree, 0u, kNone, 0u, 0u, 0u, 0u); }

u32 search_flags(NodeState node) {
  if (!may_split(GROWTH.rules, node)) return 0u;
  return kChildSearched | (node.depth + 1u < GROWTH.rules.max_depth ? kChildMayGrow : 0u);
}

#endif
