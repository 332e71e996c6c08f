// Makes the root's entries from the rows in the bag. One workgroup per chunk of rows (x) and tree (y).
// In:  gradients, largest.
// Out: entries at depth 0; root_counts and censuses, added to; the root's histogram, cleared.
// variants: SUBGROUPS+INT64_ATOMICS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/compaction.glsl"

shared i32 chunk_gradient;
shared u32 chunk_hessian;
shared u32 chunk_faint;  // hessians in the high half, gradients in the low
shared Shifts tree_shifts;
shared u64 tree_key;

void add_to_chunk(i32 gradient, u32 hessian, u32 faint) {
#ifdef SUBGROUPS
  gradient = subgroupAdd(gradient);
  hessian = subgroupAdd(hessian);
  faint = subgroupAdd(faint);
  if (!subgroupElect()) return;
#endif
  atomicAdd(chunk_gradient, gradient);
  atomicAdd(chunk_hessian, hessian);
  if (faint != 0u) atomicAdd(chunk_faint, faint);
}

void main() {
  u32 tree = gl_WorkGroupID.y;
  u32 first = gl_WorkGroupID.x * kChunkEntries;
  GradientPair pairs[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    u32 row = first + chunk_offset(i);
    pairs[i] = GradientPair(0u, kOutOfBag);
    if (row < params.row_count) pairs[i] = load_pair(params.gradients, tree * params.row_count + row);
  }
  if (gl_LocalInvocationID.x == 0u) {
    TreeRules rules = tree_rules(GROWTH.rules, load_pair(params.largest, tree), round_number(tree), tree);
    tree_shifts = rules.narrow;
    tree_key = rules.rounding_key;
    chunk_gradient = 0;
    chunk_hessian = 0u;
    chunk_faint = 0u;
  }
  start_chunk();

  u32 narrow[kEntriesPerThread];
  u32 offsets[kEntriesPerThread];
  u32 counts = 0u;
  i32 gradient = 0;
  u32 hessian = 0u;
  u32 faint = 0u;
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    u32 row = first + chunk_offset(i);
    narrow[i] = 0u;
    if (pairs[i].hessian != kOutOfBag) {
      u32 number = params.row_numbers != 0UL ? ConstU32s(params.row_numbers).at[row] : params.first_number + row;
      narrow[i] = narrow_pair(pairs[i], tree_shifts, draw(tree_key, number));
      faint += is_faint(pairs[i].gradient, tree_shifts.gradient) ? 1u : 0u;
      faint += is_faint(pairs[i].hessian, tree_shifts.hessian) ? 0x10000u : 0u;
    }
    gradient += narrow_gradient(narrow[i]);
    hessian += narrow_hessian(narrow[i]);
    offsets[i] = claim_offset(narrow[i] != 0u, false, counts);
  }
  add_to_chunk(gradient, hessian, faint);
  u32 place = claim_places(counts, GROWTH.root_counts + 4UL * (params.block * GROWTH.tree_count + tree), 0UL).x;

  Uvec2s entries = Uvec2s(entries_address(tree, 0u));
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    if (narrow[i] != 0u) entries.at[place + offsets[i]] = uvec2(first + chunk_offset(i), narrow[i]);
  }
  if (gl_LocalInvocationID.x == 0u) {
    add_to_cell(GROWTH.censuses, 2u * tree, make_cell(i64(chunk_gradient), u64(chunk_hessian), chunk_counts));
    if (chunk_faint != 0u) add_to_cell(GROWTH.censuses, 2u * tree + 1u, Cell(chunk_faint & 0xffffu, chunk_faint >> 16));
  }
  if (params.block == 0u) {
    clear_share(ConstU64s(GROWTH.slots).at[tree * GROWTH.slot_count], gl_WorkGroupID.x | (gl_NumWorkGroups.x << 16));
  }
}
