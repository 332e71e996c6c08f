// Scores: integers that count steps of a power of two.
#ifndef SHADERS_COMMON_SCORE_H
#define SHADERS_COMMON_SCORE_H

#include "shaders/common/portable.h"

SHARED_BEGIN

SHARED_CONST i64 kScoreLimit = i64(1) << 52;

SHARED_FN i64 saturated(i64 score) { return min(max(score, -kScoreLimit), kScoreLimit); }

// Ascends as scores descend.
SHARED_CONST u32 kOrderKeyBits = 54u;
SHARED_FN u64 order_key(i64 score) { return u64(kScoreLimit - score); }

// The mean over `count` rounds of start + leaf value, from that over the rounds before.
SHARED_FN i64 next_mean(i64 mean, i64 start, i64 leaf_value, u32 count) {
  i64 gap = saturated(start + leaf_value) - mean;
  i64 change = i64((magnitude(gap) + u64(count >> 1)) / u64(count));
  return gap < 0 ? mean - change : mean + change;
}

SHARED_END

#endif
