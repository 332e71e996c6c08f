// Squared error up to alpha, and absolute error beyond. The label is in steps.
#ifndef SHADERS_COMMON_OBJECTIVES_HUBER_H
#define SHADERS_COMMON_OBJECTIVES_HUBER_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair huber_gradient(ObjectiveRules rules, i64 score, i64 label) {
  return real_pair(min(max(real_of_steps(rules, score - label), -rules.first), rules.first), kRealOne);
}

#ifdef __cplusplus
inline constexpr Recipe huber_recipe = {
    .objective = {"huber", "", "huber", "alpha"},
    .tune = [](const TrainParams& params) { return Tuning{params.alpha}; },
    .constant_hessian = true,
    .robust = true};
#endif

SHARED_END

#endif
