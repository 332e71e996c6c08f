// Counts, with a log link. The label is a Real. The hessian is inflated to keep early steps short.
#ifndef SHADERS_COMMON_OBJECTIVES_POISSON_H
#define SHADERS_COMMON_OBJECTIVES_POISSON_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair poisson_gradient(ObjectiveRules rules, i64 score, Real label) {
  Real mean = real_exp(real_of_steps(rules, score));
  return real_pair(real_add(mean, -label), real_multiply(mean, rules.first));
}

SHARED_END

#endif
