// What every growth kernel includes: its push constants, and typed views of the arrays in state.h.
#ifndef SHADERS_GROW_GROWTH_GLSL
#define SHADERS_GROW_GROWTH_GLSL

#include "shaders/prelude.glsl"

#include "shaders/grow/state.h"

layout(local_size_x_id = 0) in;
PARAMS(GrowParams);

// clang-format off
// For memory that invocations of one workgroup pass to each other across exchange_barrier.
#define COHERENT_ARRAY(Name, Type, alignment) \
  layout(buffer_reference, scalar, buffer_reference_align = alignment) coherent buffer Name { Type at[]; }

CONST_ARRAY(Growths, Growth, 16);
CONST_ARRAY(FeatureLayouts, FeatureLayout, 16);
CONST_ARRAY(FeatureRuleSets, FeatureRules, 16);
CONST_ARRAY(SearchGroups, SearchGroup, 4);
CONST_ARRAY(Columns, Column, 8);
CONST_ARRAY(ConstTrees, TreeState, 16);
CONST_ARRAY(ConstNodes, GrowthNode, 16);
ARRAY(Trees, TreeState, 16);
ARRAY(Children, WaveChild, 16);
ARRAY(FactSheets, ChildFacts, 16);
ARRAY(WaveSizes, WaveSize, 16);
COHERENT_ARRAY(Nodes, GrowthNode, 16);
COHERENT_ARRAY(Branches, DeviceBranch, 16);
COHERENT_ARRAY(CoherentU32s, u32, 4);
COHERENT_ARRAY(CoherentU64s, u64, 8);
COHERENT_ARRAY(CoherentUvec4s, uvec4, 16);

#define GROWTH Growths(params.growth).at[0]
// clang-format on

const u32 kThreads = gl_WorkGroupSize.x;

// Where the first invocations each stand for a child, work that need not wait for theirs takes the last.
u32 from_top() { return kThreads - 1u - gl_LocalInvocationID.x; }

// Cuts the workgroup into a team for each of `count` things, at most kThreads: | team | place in it | its size |
uvec3 find_team(u32 count) {
  u32 size_bits = u32(top_bit(kThreads) - top_bit(max(count, 1u) - 1u) - 1);
  return uvec3(gl_LocalInvocationID.x >> size_bits, gl_LocalInvocationID.x & ((1u << size_bits) - 1u), 1u << size_bits);
}

void exchange_barrier() {
  groupMemoryBarrier();
  barrier();
}

u32 divide_up(u32 value, u32 divisor) { return value / divisor + (value % divisor != 0u ? 1u : 0u); }

// Structs move as vectors, because NVIDIA's driver loads a struct one member at a time.
GradientPair load_pair(u64 pairs, u32 index) {
  uvec2 words = ConstUvec2s(pairs).at[index];
  return GradientPair(words.x, words.y);
}
Cell cell_from(uvec4 words) { return Cell(packUint2x32(words.xy), packUint2x32(words.zw)); }
uvec4 words_of(Cell cell) { return uvec4(unpackUint2x32(cell.first), unpackUint2x32(cell.second)); }

void add_to_cell(u64 cells, u32 index, Cell cell) {
  atomic_add_64(cells + 16UL * index, i64(cell.first));
  atomic_add_64(cells + 16UL * index + 8UL, i64(cell.second));
}

// For the root's kernels.
u32 round_number(u32 tree) { return params.step == kNextRound ? Trees(GROWTH.trees).at[tree].next_round : params.step; }

// A Census is read and added to as two Cells.
Census load_census(u32 tree) {
  Cell faint = cell_from(Uvec4s(GROWTH.censuses).at[2u * tree + 1u]);
  return Census(cell_from(Uvec4s(GROWTH.censuses).at[2u * tree]), faint.first, faint.second);
}

Children wave_children(u32 parity) {
  return Children(GROWTH.children + 64UL * (parity * GROWTH.tree_count * 2u * GROWTH.wave_size));
}

u64 node_bins_address(u32 node) { return GROWTH.node_bins + 4UL * node * GROWTH.category_words; }

u64 range_address(u32 block, u32 node) {
  return GROWTH.ranges + 8UL * (u64(block) * (GROWTH.tree_count * GROWTH.node_capacity) + node);
}

// This block's entries of `tree`, in the buffer that holds nodes of `depth`.
u64 entries_address(u32 tree, u32 depth) {
  return ((depth & 1u) == 0u ? params.entries[0] : params.entries[1]) + 8UL * (tree * params.row_count);
}

// This workgroup's work item in y, or false if the wave has fewer.
bool find_partition_item(out uvec2 item) {
  item = ConstUvec2s(GROWTH.partition_items).at[GROUP.y];
  return GROUP.y < WaveSizes(GROWTH.wave_sizes).at[params.step].partition_groups.y;
}
bool find_histogram_item(out uvec2 item) {
  item = ConstUvec2s(GROWTH.histogram_items).at[GROUP.y];
  return GROUP.y < WaveSizes(GROWTH.wave_sizes).at[params.step].histogram_groups.y;
}

// The part of `range` that a work item covers. `part` is its number | the number of parts << 16.
uvec2 share_of(uvec2 range, u32 part) {
  u32 size = divide_up(range.y - range.x, part >> 16);
  u32 first = min(range.y, range.x + (part & 0xffffu) * size);
  return uvec2(first, min(range.y, first + size));
}

void clear_cells(u64 address, u32 count, u32 part) {
  uvec2 cells = share_of(uvec2(0u, count), part);
  for (u32 cell = cells.x + gl_LocalInvocationID.x; cell < cells.y; cell += kThreads)
    Uvec4s(address).at[cell] = uvec4(0u);
}

void clear_share(u64 slot, u32 part) { clear_cells(slot, GROWTH.cell_count, part); }

#endif
