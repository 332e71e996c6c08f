// Amounts that are often zero, with a log link. The label is a Real.
#ifndef SHADERS_COMMON_OBJECTIVES_TWEEDIE_H
#define SHADERS_COMMON_OBJECTIVES_TWEEDIE_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair tweedie_gradient(ObjectiveRules rules, i64 score, Real label) {
  Real raw = real_of_steps(rules, score);
  Real falling = real_multiply(label, real_exp(-real_multiply(rules.first, raw)));
  Real rising = real_exp(real_multiply(rules.second, raw));
  return real_pair(real_add(rising, -falling),
                   real_add(real_multiply(rules.first, falling), real_multiply(rules.second, rising)));
}

SHARED_END

#endif
