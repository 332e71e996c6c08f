// Squared error. The label is in steps.
#ifndef SHADERS_COMMON_OBJECTIVES_REGRESSION_H
#define SHADERS_COMMON_OBJECTIVES_REGRESSION_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

// Stored gradients count 2^32 steps, or of several labels the widest one's. Errors beyond 256 times the labels' range
// count as that.
SHARED_FN GradientPair regression_gradient(ObjectiveRules rules, i64 score, i64 label) {
  u64 size = magnitude(score - label);
  u32 stored = stored_from_wide(u32(size >> 48) != 0u ? (1UL << 48) - 1UL : size,
                                rules.score_exponent - rules.gradient_exponent);
  return make_pair_of(with_sign(score < label, stored), kStoredOne);
}

SHARED_END

#endif
