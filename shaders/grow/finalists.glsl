// How the split searches' results reach the selection.
//
// A search enters its best split as a finalist unless another workgroup has already entered a clearly better
// one. Which losers get in depends on timing; the winner always does.
#ifndef SHADERS_GROW_FINALISTS_GLSL
#define SHADERS_GROW_FINALISTS_GLSL

#include "shaders/grow/growth.glsl"

// The bits of the greatest float at or below `score`, in the screen's units; 0 for scores too small to matter.
u32 screen_bits(Real score) {
  i32 exponent = real_exponent(score) + 31 + kPenaltyBits + 127;
  if (score <= 0 || exponent < 1) return 0u;
  return (u32(exponent) << 23) | ((real_mantissa(score) >> 8) & 0x7fffffu);
}

// A Split is two vectors: its left sums, and these.
uvec4 verdict_words(Split split) { return uvec4(unpackUint2x32(u64(split.score)), split.feature, split.choice); }
Split split_from(uvec4 verdict) { return Split(empty_cell(), i64(packUint2x32(verdict.xy)), verdict.z, verdict.w); }

Uvec4s finalists_of(u32 child) {
  return Uvec4s(GROWTH.finalists + 32UL * child * (GROWTH.numeric_groups + GROWTH.category_count));
}

// The first loads do not wait for `count`.
Split best_finalist(u32 child, u32 count) {
  const u32 kBatch = 8u;
  u32 last = max(GROWTH.numeric_groups + GROWTH.category_count, 1u) - 1u;
  Split best = no_split();
  u32 winner = 0u;
  u32 first = 0u;
  do {
    uvec4 verdicts[kBatch];
    [[unroll]] for (u32 i = 0u; i < kBatch; ++i) verdicts[i] = finalists_of(child).at[2u * min(first + i, last) + 1u];
    [[unroll]] for (u32 i = 0u; i < kBatch; ++i) {
      Split split = split_from(verdicts[i]);
      if (first + i < count && is_better(split, best)) {
        best = split;
        winner = first + i;
      }
    }
    first += kBatch;
  } while (first < count);
  best.left = cell_from(finalists_of(child).at[2u * winner]);
  return best;
}

u64 finalist_bins_address(u32 child, u32 category) {
  return GROWTH.finalist_bins + 4UL * (u64(child) * GROWTH.category_count + category) * GROWTH.category_words;
}

// Returns the screen_bits of the best score that was announced before.
u32 announce_score(u32 child, Real score) {
  return atomicMax(wave_children(params.step).at[child].best_screen, screen_bits(score));
}

void enter_finalist(u32 child, Split split) {
  u32 index = atomicAdd(wave_children(params.step).at[child].finalist_count, 1u);
  finalists_of(child).at[2u * index] = words_of(split.left);
  finalists_of(child).at[2u * index + 1u] = verdict_words(split);
}

#endif
