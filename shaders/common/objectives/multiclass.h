// Softmax. A row needs its best score, then the sum of its classes' odds against that, and then has its gradients.
#ifndef SHADERS_COMMON_OBJECTIVES_MULTICLASS_H
#define SHADERS_COMMON_OBJECTIVES_MULTICLASS_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

// Odds have this many fraction bits, so that their sum stays below 2^48.
SHARED_FN i32 softmax_bits(u32 class_count) { return 47 - top_bit(class_count); }

SHARED_FN u64 softmax_odds(ObjectiveRules rules, i64 score, i64 best, i32 bits) {
  u32 count = halvings(rules, u64(best - score));
  return (u64(half_power(count << 10)) << 31) >> u64(min(u32(62 - bits) + (count >> 22), 63u));
}

SHARED_FN u32 softmax_scale(u64 odds_sum) { return stored_reciprocal(stored_from_wide(odds_sum, 0)); }

// Absolute errors are below 2^-20.
SHARED_FN GradientPair softmax_gradient(u64 odds, u64 odds_sum, u32 scale, u32 hessian_factor, bool own_class) {
  u32 chance = stored_multiply(stored_from_wide(odds, 0), scale);
  u32 rest = stored_multiply(stored_from_wide(odds_sum - odds, 0), scale);
  return make_pair_of(own_class ? with_sign(true, rest) : chance,
                      stored_multiply(stored_multiply(chance, rest), hessian_factor));
}

SHARED_END

#endif
