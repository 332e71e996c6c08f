// Positive amounts, with a log link. The label is a Real.
// The hessian is the mean of the loss's own, label / mean, and its expectation, 1. The first alone vanishes where the
// mean is far too large, so that such rows could fill no leaf.
#ifndef SHADERS_COMMON_OBJECTIVES_GAMMA_H
#define SHADERS_COMMON_OBJECTIVES_GAMMA_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair gamma_gradient(ObjectiveRules rules, i64 score, Real label) {
  Real ratio = real_multiply(label, real_exp(-real_of_steps(rules, score)));
  return real_pair(real_add(kRealOne, -ratio), real_scale(real_add(kRealOne, ratio), -1));
}

SHARED_END

#endif
