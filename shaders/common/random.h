// Random draws as hashes of seed, purpose, round and row, feature or path. Nothing has state, so a
// draw is the same whichever thread, workgroup or rank makes it.
#ifndef SHADERS_COMMON_RANDOM_H
#define SHADERS_COMMON_RANDOM_H

#include "shaders/common/portable.h"

SHARED_BEGIN

SHARED_CONST u32 kDrawBinSample = 1u;
SHARED_CONST u32 kDrawRounding = 2u;
SHARED_CONST u32 kDrawBagging = 3u;
SHARED_CONST u32 kDrawFeatures = 4u;
SHARED_CONST u32 kDrawThresholds = 5u;
SHARED_CONST u32 kDrawGoss = 6u;
SHARED_CONST u32 kDrawDart = 7u;
SHARED_CONST u32 kDrawObjective = 8u;
SHARED_CONST u32 kDrawHoldOut = 9u;
SHARED_CONST u32 kDrawSearch = 10u;

// Both mixers are bijections; the multipliers are those of SplitMix64 and of Wellons's lowbias32.
SHARED_FN u64 mix64(u64 x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
  return x ^ (x >> 31);
}

SHARED_FN u32 mix32(u32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

SHARED_FN u64 subkey(u64 key, u64 index) { return mix64(key + (index + 1UL) * 0x9e3779b97f4a7c15UL); }

SHARED_FN u64 draw_key(u64 seed, u32 purpose, u32 round_number) {
  return subkey(subkey(seed, u64(purpose)), u64(round_number));
}

// 32 uniform bits. Under one key, different indices give different values.
SHARED_FN u32 draw(u64 key, u32 index) { return mix32(mix32(index + u32(key)) ^ u32(key >> 32)); }

// Uniform in [0, count).
SHARED_FN u32 draw_below(u64 key, u32 index, u32 count) { return u32(wide_product(draw(key, index), count) >> 32); }

// The place of `index` in a shuffle of [0, count): a Feistel network, repeated until it lands in range.
SHARED_FN u32 shuffled(u64 key, u32 index, u32 count) {
  u32 half_bits = max(2u, u32(top_bit(count) + 2) >> 1);
  u32 half_mask = (1u << half_bits) - 1u;
  do {
    u32 high = index >> half_bits;
    u32 low = index & half_mask;
    for (u32 pass = 0u; pass < 3u; ++pass) {
      high ^= draw(key, low + (pass << 17)) & half_mask;
      low ^= draw(key, high + (pass << 17) + 65536u) & half_mask;
    }
    index = (high << half_bits) | low;
  } while (index >= count);
  return index;
}

SHARED_END

#endif
