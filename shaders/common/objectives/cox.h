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
SHARED_CONST i64 kMostRiskSteps = i64(30) << 32;
SHARED_CONST i32 kTopRiskBit = 44;
SHARED_CONST i64 kTopRiskSteps = i64(130989956760UL);  // log(2^44)
SHARED_CONST u32 kLog2EQ31 = 0xb8aa3b29U;

SHARED_FN u32 period_of(i64 label) { return u32(label) >> 1; }

SHARED_FN i64 risk_steps(i64 score) { return min(max(score, -kMostRiskSteps), kMostRiskSteps); }

SHARED_FN Real log_risk(i64 score) { return real_from(risk_steps(score), -32); }

// How often the risk halves on its way down from 2^44, in Q25.
SHARED_FN u32 risk_halvings(i64 score) {
  return high_product(u32(u64(kTopRiskSteps - risk_steps(score)) >> 6), kLog2EQ31);
}

// exp(log_risk), within 2^-24 of it.
SHARED_FN Real relative_risk(i64 score) {
  u32 count = risk_halvings(score);
  return real_from_parts(false, u64(half_power(count << 7)), kTopRiskBit - 31 - i32(count >> 25));
}

SHARED_FN RealPair cox_gradient(Real risk, i64 label, Real hazard) {
  Real expected = real_multiply(risk, hazard);
  return real_pair(real_add(expected, was_seen(label) ? -kRealOne : i64(0)), expected);
}

SHARED_END

#endif
