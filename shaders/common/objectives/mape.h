// Absolute error over max(1, |label|). The label is in steps, and leaves take their rows' median, weighted likewise.
#ifndef SHADERS_COMMON_OBJECTIVES_MAPE_H
#define SHADERS_COMMON_OBJECTIVES_MAPE_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair mape_gradient(ObjectiveRules rules, i64 score, i64 label) {
  Real size = real_abs(real_add(real_of_steps(rules, label), rules.centre));
  Real slope = score == label ? i64(0) : real_divide(kRealOne, max(kRealOne, size));
  return real_pair(score < label ? -slope : slope, kRealOne);
}

SHARED_END

#endif
