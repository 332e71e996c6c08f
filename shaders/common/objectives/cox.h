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

SHARED_FN Real relative_risk(ObjectiveRules rules, i64 score) {
  const i64 limit = i64(30) << 32;
  return real_exp(real_of_steps(rules, min(max(score, -limit), limit)));
}

SHARED_FN RealPair cox_gradient(ObjectiveRules rules, i64 score, i64 label, Real hazard) {
  Real expected = real_multiply(relative_risk(rules, score), hazard);
  return real_pair((u32(label) & 1u) != 0u ? real_add(expected, -kRealOne) : expected, expected);
}

SHARED_END

#endif
