// Absolute error. The label is in steps, and leaves take their rows' median.
#ifndef SHADERS_COMMON_OBJECTIVES_REGRESSION_L1_H
#define SHADERS_COMMON_OBJECTIVES_REGRESSION_L1_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair regression_l1_gradient(ObjectiveRules /*rules*/, i64 score, i64 label) {
  return real_pair(score == label ? i64(0) : (score < label ? -kRealOne : kRealOne), kRealOne);
}

SHARED_END

#endif
