// Cox's partial likelihood, with Breslow's ties. The label is 2 * period + (the event was seen), where a row's period
// counts the times of events up to its own. A round sums each period's risks, the host turns those into each
// period's cumulative hazard, and a row is then a Poisson count with that exposure.
#ifndef SHADERS_COMMON_OBJECTIVES_COX_H
#define SHADERS_COMMON_OBJECTIVES_COX_H

#include "shaders/common/objectives/rules.h"
#include "shaders/common/total.h"

SHARED_BEGIN

// For limb_of. Scores beyond 30 count as 30, so that every weighted risk fits.
SHARED_CONST i32 kRiskShift = 70;

SHARED_FN u32 period_of(i64 label) { return u32(label) >> 1; }

SHARED_FN Real log_risk(i64 score) {
  const i64 limit = i64(30) << 32;
  return real_from(min(max(score, -limit), limit), -32);
}

SHARED_FN Real relative_risk(i64 score) { return real_exp(log_risk(score)); }

SHARED_FN RealPair cox_gradient(i64 score, i64 label, Real hazard) {
  Real expected = real_multiply(relative_risk(score), hazard);
  return real_pair(real_add(expected, was_seen(label) ? -kRealOne : i64(0)), expected);
}

SHARED_END

#endif
