// Positive amounts, with a log link. The label is a Real.
#ifndef SHADERS_COMMON_OBJECTIVES_GAMMA_H
#define SHADERS_COMMON_OBJECTIVES_GAMMA_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair gamma_gradient(ObjectiveRules rules, i64 score, Real label) {
  Real ratio = real_multiply(label, real_exp(-real_of_steps(rules, score)));
  return real_pair(real_add(kRealOne, -ratio), ratio);
}

SHARED_END

#endif
