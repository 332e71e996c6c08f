// Sums LambdaRank's pulls. One invocation per place, as the lower row of its pairs; along y, each workgroup takes
// another kUpperPlaces of the upper rows.
// Out: QueryArrays::gradients, hessians and sums, added to.
// Twin: pull_pairs in engine/backend/cpu/score/kernels.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

// The first kUpperPlaces slots are for the upper rows of the workgroup's first query, which may have begun before it.
// The rest are for its own places.
const u32 kSlots = kUpperPlaces + kScoreThreads;
shared u32 gains[kSlots];
shared u32 discounts[kSlots];
shared u32 depths[kSlots];
shared u32 slot_pulls[3][kSlots];  // as from pull_words
shared u32 size_lows[kSlots];      // parts of the query's sum of sizes
shared u32 size_highs[kSlots];

// Up to 256 pulls add up in three words, with no carries: their gradients and hessians modulo 2^32, and 16 bits each
// for the sums of their leading bits, which tell how often those wrapped.
const i32 kTrailingBits = 23;

uvec3 pull_words(Pull pull) {
  return uvec3(pull.gradient, pull.hessian,
               u32((pull.gradient >> kTrailingBits) << 16) + (pull.hessian >> kTrailingBits));
}

i64 unwrapped(u32 wrapped, i32 leading) {
  return i64(leading) * (i64(1) << kTrailingBits) + i64(wrapped - (u32(leading) << kTrailingBits));
}
i64 gradient_sum(uvec3 words) { return unwrapped(words.x, i32(words.z) >> 16); }
i64 hessian_sum(uvec3 words) { return unwrapped(words.y, i32(words.z & 0xffffu)); }

void fill_slot(QueryArrays queries, u32 slot, u32 start, u32 place) {
  ConstU64s keys = ConstU64s(queries.keys);
  gains[slot] = ConstU32s(queries.grades).at[ConstU32s(queries.rows).at[place]];
  discounts[slot] = ConstU32s(queries.discounts).at[place - start];
  depths[slot] = halvings(RulesAt(params.rules).at[0], keys.at[place] - keys.at[start]);
  slot_pulls[0][slot] = slot_pulls[1][slot] = slot_pulls[2][slot] = size_lows[slot] = size_highs[slot] = 0u;
}

Ranked ranked_in(u32 slot) { return Ranked(gains[slot], discounts[slot], depths[slot]); }

// Returns the sum of the pulls, which act on this invocation's row in the opposite direction.
uvec3 pull_on_slots(u32 first, u32 count, u32 softening) {
  Ranked lower = ranked_in(kUpperPlaces + THREAD);
  uvec3 sum = uvec3(0u);
  u64 sizes = 0UL;
  // Neighbours start at different upper rows, and so add to different slots.
  u32 slot = first + THREAD % count;
  for (u32 done = 0u; done < count; ++done) {
    Pull pull = pair_pull(ranked_in(slot), lower, softening);
    uvec3 words = pull_words(pull);
    [[unroll]] for (u32 word = 0u; word < 3u; ++word) atomicAdd(slot_pulls[word][slot], words[word]);
    sum += words;
    sizes += u64(u32(abs(pull.gradient)));
    slot = slot + 1u == first + count ? first : slot + 1u;
  }
  ADD_TO_SHARED(size_lows[slot], size_highs[slot], sizes);
  return sum;
}

void publish_slot(QueryArrays queries, u32 slot, u32 query, u32 place, uvec3 as_lower) {
  uvec3 as_upper = uvec3(slot_pulls[0][slot], slot_pulls[1][slot], slot_pulls[2][slot]);
  atomic_add_64(queries.gradients + 8UL * place, gradient_sum(as_upper) - gradient_sum(as_lower));
  atomic_add_64(queries.hessians + 8UL * place, hessian_sum(as_upper) + hessian_sum(as_lower));
  atomic_add_64(queries.sums + 8UL * query, joined(size_lows[slot], size_highs[slot]));
}

void main() {
  QueryArrays queries = QueriesAt(params.more).at[0];
  ConstU32s starts = ConstU32s(queries.starts);
  u32 first_place = group_number() * kScoreThreads;
  if (first_place >= params.row_count) return;
  u32 first_rank = gl_WorkGroupID.y * kUpperPlaces;
  u32 end_rank = min(first_rank + kUpperPlaces, queries.truncation);

  u32 first_query = ConstU32s(queries.of_row).at[first_place];
  u32 first_start = starts.at[first_query];
  u32 early_place = first_start + first_rank + THREAD;
  bool has_early_place = early_place < min(first_start + end_rank, starts.at[first_query + 1u]);
  if (has_early_place) fill_slot(queries, THREAD, first_start, early_place);

  u32 place = min(own_index(), params.row_count - 1u);
  u32 query = ConstU32s(queries.of_row).at[place];
  u32 start = starts.at[query];
  u32 softening = pull_softening(RulesAt(params.rules).at[0], all_tied(queries, query));
  fill_slot(queries, kUpperPlaces + THREAD, start, place);
  barrier();  // the slots, before the pulls

  uvec3 as_lower = uvec3(0u);
  if (own_index() < params.row_count && place - start > first_rank) {
    u32 first_slot = query == first_query ? 0u : kUpperPlaces + start + first_rank - first_place;
    as_lower = pull_on_slots(first_slot, min(place - start, end_rank) - first_rank, softening);
  }
  barrier();  // the pulls, before their sums are read

  if (has_early_place) publish_slot(queries, THREAD, first_query, early_place, uvec3(0u));
  publish_slot(queries, kUpperPlaces + THREAD, query, place, as_lower);
}
