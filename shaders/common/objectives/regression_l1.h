// Absolute error. The label is in steps, and leaves take their rows' median.
#ifndef SHADERS_COMMON_OBJECTIVES_REGRESSION_L1_H
#define SHADERS_COMMON_OBJECTIVES_REGRESSION_L1_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair regression_l1_gradient(ObjectiveRules /*rules*/, i64 score, i64 label) {
  return real_pair(score == label ? i64(0) : (score < label ? -kRealOne : kRealOne), kRealOne);
}

#ifdef __cplusplus
inline constexpr Recipe regression_l1_recipe = {
    .objective = {"regression_l1", "l1 mean_absolute_error mae reg:absoluteerror", "l1", ""},
    .tune = [](const TrainParams&) { return ObjectiveConstants{.percentile = 0.5}; },
    .constant_hessian = true,
    .robust = true};
#endif

SHARED_END

#endif
