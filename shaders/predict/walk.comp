// Walks the trees of some rounds. One invocation per row (x), class (y) and part of the rounds (z).
// In:  codes, slots, roots.
// Out: results. Sums are added to: integers in any order, others in tree order by a single part;
//      leaves are overwritten.
// Invariant: the sums have the digits of Model::raw_scores.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/predict/tables.h"

layout(local_size_x = kPredictThreads) in;
layout(constant_id = 2) const u32 kWalk = kWalkAddsIntegers;
PARAMS(WalkParams);

#include "shaders/predict/codes.glsl"

u32 find_leaf_slot(u32 tree) {
  u32 root = ConstU32s(params.roots).at[tree];
  u32 child_mask = (1u << params.child_bits) - 1u;
  u32 slot = root;
  bool at_leaf;
  do {
    uvec2 node = ConstUvec2s(params.slots).at[slot];
    bool right = goes_right(node.x, node.y >> params.child_bits);
    slot = root + (node.y & child_mask) + u32(right);
    at_leaf = (node.x & (right ? kTestRightIsLeaf : kTestLeftIsLeaf)) != 0u;
  } while (!at_leaf);
  return slot;
}

void main() {
  u32 row = gl_GlobalInvocationID.x;
  if (row >= params.rows.row_count) return;
  cache_codes();
  u32 sum_place = row * params.class_count + gl_WorkGroupID.y;
  u64 sum = kWalk == kWalkFindsLeaves || kWalk == kWalkAddsIntegers ? 0UL : U64s(params.results).at[sum_place];
  u32 first = params.first_round + gl_WorkGroupID.z * params.part_rounds;
  for (u32 round_number = first; round_number < min(params.end_round, first + params.part_rounds); ++round_number) {
    u32 tree = round_number * params.class_count + gl_WorkGroupID.y;
    u32 slot = find_leaf_slot(tree);
    if (kWalk == kWalkFindsLeaves) {
      U32s(params.results).at[row * params.tree_count + tree] = ConstU32s(params.leaf_numbers).at[slot];
    } else {
      u64 value = ConstU64s(params.slots).at[slot];
      sum = kWalk == kWalkAddsIntegers ? sum + value : add_doubles(sum, value);
      if (kWalk == kWalkAddsFloats) sum = round_to_float(sum);
    }
  }
  if (kWalk == kWalkAddsIntegers) {
    atomic_add_64(params.results + 8UL * sum_place, i64(sum));
  } else if (kWalk != kWalkFindsLeaves) {
    U64s(params.results).at[sum_place] = sum;
  }
}
