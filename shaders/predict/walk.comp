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

// The trees of this many rounds are walked side by side, so that their loads overlap.
const u32 kAbreast = 4u;

u32 tree_of(u32 round_number) { return round_number * params.class_count + gl_WorkGroupID.y; }

// Of the rounds from `first` on; those past `last` repeat it.
uvec4 find_leaf_slots(u32 first, u32 last) {
  u32 child_mask = (1u << params.child_bits) - 1u;
  uvec4 roots;
  [[unroll]] for (u32 i = 0u; i < kAbreast; ++i) roots[i] = ConstU32s(params.roots).at[tree_of(min(first + i, last))];
  uvec4 slots = roots;
  // A walk that has reached its leaf reads its root again, and stays where it is.
  for (u32 walking = (1u << kAbreast) - 1u; walking != 0u;) {
    uvec2 nodes[kAbreast];
    [[unroll]] for (u32 i = 0u; i < kAbreast; ++i) {
      nodes[i] = ConstUvec2s(params.slots).at[(walking & (1u << i)) != 0u ? slots[i] : roots[i]];
    }
    [[unroll]] for (u32 i = 0u; i < kAbreast; ++i) {
      bool right = goes_right(nodes[i].x, nodes[i].y >> params.child_bits);
      slots[i] = (walking & (1u << i)) != 0u ? roots[i] + (nodes[i].y & child_mask) + u32(right) : slots[i];
      walking &= (nodes[i].x & (right ? kTestRightIsLeaf : kTestLeftIsLeaf)) != 0u ? ~(1u << i) : ~0u;
    }
  }
  return slots;
}

void main() {
  u32 row = gl_GlobalInvocationID.x;
  if (row >= params.rows.row_count) return;
  cache_codes();
  u32 sum_place = row * params.class_count + gl_WorkGroupID.y;
  u64 sum = kWalk == kWalkFindsLeaves || kWalk == kWalkAddsIntegers ? 0UL : U64s(params.results).at[sum_place];
  u32 first = params.first_round + gl_WorkGroupID.z * params.part_rounds;
  for (u32 end = min(params.end_round, first + params.part_rounds); first < end; first += kAbreast) {
    uvec4 slots = find_leaf_slots(first, end - 1u);
    u64 values[kAbreast];
    [[unroll]] for (u32 i = 0u; i < kAbreast; ++i) values[i] = ConstU64s(params.slots).at[slots[i]];
    [[unroll]] for (u32 i = 0u; i < kAbreast; ++i) {
      if (first + i >= end) break;
      if (kWalk == kWalkFindsLeaves) {
        U32s(params.results).at[row * params.tree_count + tree_of(first + i)] =
            ConstU32s(params.leaf_numbers).at[slots[i]];
      } else {
        sum = kWalk == kWalkAddsIntegers ? sum + values[i] : add_doubles(sum, values[i]);
        if (kWalk == kWalkAddsFloats) sum = round_to_float(sum);
      }
    }
  }
  if (kWalk == kWalkAddsIntegers) {
    atomic_add_64(params.results + 8UL * sum_place, i64(sum));
  } else if (kWalk != kWalkFindsLeaves) {
    U64s(params.results).at[sum_place] = sum;
  }
}
