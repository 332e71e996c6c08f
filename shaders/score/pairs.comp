// Sums LambdaRank's pulls. One invocation per place, as the lower row of its pairs; along y, each workgroup takes
// another kUpperPlaces of the upper rows.
// Out: QueryArrays::gradients, hessians and sums, added to.
// Twin: pull_from in engine/cpu/score/ranking.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

// The first kUpperPlaces slots are for the query that began before this workgroup, and the rest for its own places.
const u32 kSlots = kUpperPlaces + kScoreThreads;
shared u32 gradient_lows[kSlots];
shared u32 gradient_highs[kSlots];
shared u32 hessian_lows[kSlots];
shared u32 hessian_highs[kSlots];

void add_to_slot(u32 slot, i64 gradient, i64 hessian) {
  ADD_TO_SHARED(gradient_lows[slot], gradient_highs[slot], gradient);
  ADD_TO_SHARED(hessian_lows[slot], hessian_highs[slot], hessian);
}

Ranked ranked_at(QueryArrays queries, u32 start, u32 rank) {
  uvec2 words = ConstUvec2s(queries.ranked).at[start + rank];
  return Ranked(words.x, ConstU32s(queries.discounts).at[rank], words.y);
}

void pull_on(QueryArrays queries, u32 place, u32 first_place, u32 first_rank) {
  u32 query = ConstU32s(queries.of_row).at[place];
  u32 start = ConstU32s(queries.starts).at[query];
  u32 end_rank = min(min(place - start, queries.truncation), first_rank + kUpperPlaces);
  if (end_rank <= first_rank) return;
  ConstU64s keys = ConstU64s(queries.keys);
  bool all_tied = keys.at[ConstU32s(queries.starts).at[query + 1u] - 1u] == keys.at[start];
  u32 softening = pull_softening(RulesAt(params.rules).at[0], all_tied);
  Ranked lower = ranked_at(queries, start, place - start);

  i64 gradient = i64(0);
  i64 hessian = i64(0);
  i64 total = i64(0);
  // Neighbours start at different upper rows, and so add to different slots.
  u32 rank = first_rank + place % (end_rank - first_rank);
  for (u32 done = first_rank; done < end_rank; ++done) {
    Pull pull = pair_pull(ranked_at(queries, start, rank), lower, softening);
    u32 slot = start + rank >= first_place ? kUpperPlaces + start + rank - first_place : rank - first_rank;
    add_to_slot(slot, i64(pull.gradient), i64(pull.hessian));
    gradient -= i64(pull.gradient);
    hessian += i64(pull.hessian);
    total += i64(abs(pull.gradient));
    rank = rank + 1u == end_rank ? first_rank : rank + 1u;
  }
  add_to_slot(kUpperPlaces + THREAD, gradient, hessian);
  atomic_add_64(queries.sums + 8UL * query, total);
}

void main() {
  QueryArrays queries = QueriesAt(params.more).at[0];
  u32 first_place = group_number() * kScoreThreads;
  u32 first_rank = gl_WorkGroupID.y * kUpperPlaces;
  if (first_place >= params.row_count) return;
  for (u32 slot = THREAD; slot < kSlots; slot += kScoreThreads) {
    gradient_lows[slot] = gradient_highs[slot] = hessian_lows[slot] = hessian_highs[slot] = 0u;
  }
  barrier();  // the zeros, before the additions
  if (own_index() < params.row_count) pull_on(queries, own_index(), first_place, first_rank);
  barrier();  // the additions, before the slots are read

  // Slots that belong to no place hold 0.
  u32 first_start = ConstU32s(queries.starts).at[ConstU32s(queries.of_row).at[first_place]];
  for (u32 slot = THREAD; slot < kSlots; slot += kScoreThreads) {
    u32 place = slot < kUpperPlaces ? first_start + first_rank + slot : first_place + slot - kUpperPlaces;
    i64 gradient = joined(gradient_lows[slot], gradient_highs[slot]);
    i64 hessian = joined(hessian_lows[slot], hessian_highs[slot]);
    if (gradient != 0) atomic_add_64(queries.gradients + 8UL * place, gradient);
    if (hessian != 0) atomic_add_64(queries.hessians + 8UL * place, hessian);
  }
}
