// How every gradient shader ends: weights, the bag, the store and the largest magnitudes.
#include "shaders/common/objectives/list.h"

PARAMS(GradientParams);
layout(constant_id = 0) const bool kBags = false;
CONST_ARRAY(RulesAt, ObjectiveRules, 8);
CONST_ARRAY(QueriesAt, QueryArrays, 8);

// A workgroup gathers the maxima of this many trees at a time.
const u32 kLargestTrees = kScoreThreads / 2u;
shared u32 largest_so_far[2u * kLargestTrees];

void clear_largest() {
  largest_so_far[THREAD] = 0u;
  barrier();  // the zeros, before note_largest
}

void note_largest(u32 slot, GradientPair largest) {
  if (largest.gradient > largest_so_far[2u * slot]) atomicMax(largest_so_far[2u * slot], largest.gradient);
  if (largest.hessian > largest_so_far[2u * slot + 1u]) atomicMax(largest_so_far[2u * slot + 1u], largest.hessian);
}

// Slot 0 is `first_tree`. Slots that nothing was noted in are left alone.
void publish_largest(u32 first_tree) {
  barrier();  // every note_largest, before the read below
  u32 found = largest_so_far[THREAD];
  if (params.largest != 0UL && found != 0u) atomicMax(U32s(params.largest).at[2u * first_tree + THREAD], found);
}

u32 row_number(u32 row) {
  return params.row_numbers != 0UL ? ConstU32s(params.row_numbers).at[row] : params.first_number + row;
}

// Returns the magnitudes of what it stored.
GradientPair store_pair(GradientPair pair, u32 tree, u32 row) {
  Uvec2s(params.gradients).at[tree * params.row_count + row] = uvec2(pair.gradient, pair.hessian);
  return widened(make_pair_of(0u, 0u), pair);
}

GradientPair emit(GradientPair pair, u32 tree, u32 row, bool positive) {
  if (params.weights != 0UL) pair = weighted(pair, ConstU32s(params.weights).at[tree * params.weight_stride + row]);
  if (kBags) pair = bagged(pair, InputsAt(params.inputs).at[0].bag, row_number(row), positive);
  return store_pair(pair, tree, row);
}
