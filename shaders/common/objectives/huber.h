// Squared error up to alpha, and absolute error beyond. The label is in steps.
// The hessian is gradient / error, as in fair.h. With a hessian of 1, no leaf could move further than alpha.
#ifndef SHADERS_COMMON_OBJECTIVES_HUBER_H
#define SHADERS_COMMON_OBJECTIVES_HUBER_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair huber_gradient(ObjectiveRules rules, i64 score, i64 label) {
  Real error = real_of_steps(rules, score - label);
  Real damping = real_divide(rules.first, max(real_abs(error), rules.first));
  return real_pair(min(max(error, -rules.first), rules.first), damping);
}

SHARED_END

#endif
