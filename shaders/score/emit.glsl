// How every gradient shader ends: weights, the bag, the store and the largest magnitudes.
#include "shaders/common/objectives/list.h"

PARAMS(GradientParams);
layout(constant_id = 0) const bool kBags = false;
CONST_ARRAY(RulesAt, ObjectiveRules, 8);
CONST_ARRAY(QueriesAt, QueryArrays, 8);

// A workgroup gathers the maxima of this many outputs at a time.
#ifndef LARGEST_OUTPUTS
#define LARGEST_OUTPUTS 1u
#endif
// Neighbouring invocations note theirs in different copies, so that none waits for another.
const u32 kLargestCopies = 32u;
shared u32 largest_so_far[2u * LARGEST_OUTPUTS * kLargestCopies];

void clear_largest() {
  for (u32 word = THREAD; word < 2u * LARGEST_OUTPUTS * kLargestCopies; word += kScoreThreads)
    largest_so_far[word] = 0u;
  barrier();  // the zeros, before note_largest
}

void note_largest(u32 slot, GradientPair largest) {
  u32 word = 2u * slot * kLargestCopies + THREAD % kLargestCopies;
  atomicMax(largest_so_far[word], largest.gradient);
  atomicMax(largest_so_far[word + kLargestCopies], largest.hessian);
}

// Slot 0 is `first_output`. Slots that nothing was noted in are left alone.
void publish_largest(u32 first_output) {
  barrier();  // every note_largest, before the reads below
  if (THREAD >= 2u * LARGEST_OUTPUTS || params.largest == 0UL) return;
  u32 found = 0u;
  for (u32 copy = THREAD; copy < THREAD + kLargestCopies; ++copy) {
    found = max(found, largest_so_far[THREAD * kLargestCopies + copy % kLargestCopies]);
  }
  if (found != 0u) atomicMax(U32s(params.largest).at[2u * first_output + THREAD], found);
}

u32 row_number(u32 row) {
  return params.row_numbers != 0UL ? ConstU32s(params.row_numbers).at[row] : params.first_number + row;
}

// Returns the magnitudes of what it stored.
GradientPair store_pair(GradientPair pair, u32 output_number, u32 row) {
  Uvec2s(params.gradients).at[output_number * params.row_count + row] = uvec2(pair.gradient, pair.hessian);
  return widened(make_pair_of(0u, 0u), pair);
}

GradientPair weighted_and_bagged(GradientPair pair, u32 output_number, u32 row, bool positive) {
  if (params.weights != 0UL)
    pair = weighted(pair, ConstU32s(params.weights).at[output_number * params.weight_stride + row]);
  return kBags ? bagged(pair, InputsAt(params.inputs).at[0].bag, row_number(row), positive) : pair;
}

GradientPair emit(GradientPair pair, u32 output_number, u32 row, bool positive) {
  return store_pair(weighted_and_bagged(pair, output_number, row, positive), output_number, row);
}

bool all_tied(QueryArrays queries, u32 query) {
  ConstU32s starts = ConstU32s(queries.starts);
  return ConstU64s(queries.keys).at[starts.at[query]] == ConstU64s(queries.keys).at[starts.at[query + 1u] - 1u];
}
