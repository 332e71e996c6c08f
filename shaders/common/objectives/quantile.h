// Pinball loss. The label is in steps, and leaves take their rows' percentile alpha.
#ifndef SHADERS_COMMON_OBJECTIVES_QUANTILE_H
#define SHADERS_COMMON_OBJECTIVES_QUANTILE_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair quantile_gradient(ObjectiveRules rules, i64 score, i64 label) {
  return real_pair(score < label ? rules.first : rules.second, kRealOne);
}

#ifdef __cplusplus
inline constexpr Recipe quantile_recipe = {
    .objective = {"quantile", "reg:quantileerror", "quantile", "alpha"},
    .tune =
        [](const TrainParams& params) {
          return ObjectiveConstants{-params.alpha, 1 - params.alpha, params.alpha};
        },
    .constant_hessian = true,
    .robust = true};
#endif

SHARED_END

#endif
