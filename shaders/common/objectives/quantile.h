// Pinball loss. The label is in steps, and leaves take their rows' percentile alpha.
// A row on its label pulls neither way, so that it differs from the rows on both sides.
#ifndef SHADERS_COMMON_OBJECTIVES_QUANTILE_H
#define SHADERS_COMMON_OBJECTIVES_QUANTILE_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair quantile_gradient(ObjectiveRules rules, i64 score, i64 label) {
  return real_pair(score == label ? i64(0) : (score < label ? rules.first : rules.second), kRealOne);
}

SHARED_END

#endif
