// c * |error| - c^2 * log(1 + |error| / c). The label is in steps.
// The hessian is gradient / error: that of a parabola which lies above the loss, so that no step overshoots. With
// the loss's own, training diverges once errors are some tens of times c.
#ifndef SHADERS_COMMON_OBJECTIVES_FAIR_H
#define SHADERS_COMMON_OBJECTIVES_FAIR_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair fair_gradient(ObjectiveRules rules, i64 score, i64 label) {
  Real error = real_of_steps(rules, score - label);
  Real damping = real_divide(rules.first, real_add(real_abs(error), rules.first));
  return real_pair(real_multiply(error, damping), damping);
}

SHARED_END

#endif
