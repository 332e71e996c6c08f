// The terms of the likelihoods of aft and cox.
// Twin, in doubles: engine/objective/metrics/survival_metrics.cpp
#ifndef SHADERS_COMMON_SURVIVAL_LOSSES_H
#define SHADERS_COMMON_SURVIVAL_LOSSES_H

#include "shaders/common/losses.h"
#include "shaders/common/objectives/aft.h"
#include "shaders/common/objectives/cox.h"

SHARED_BEGIN

// log(sqrt(2 pi)).
SHARED_CONST Real kLogRootTwoPi = (i64(kRealBias - 32) << 32) | i64(0xeb3f8e43U);

// -log of the noise's density if the event was seen, and otherwise of its chance to be greater. `parameter` is
// 1 / scale. What depends on the label alone is left out.
SHARED_FN Real aft_loss(LossRules rules, i64 score, i64 label) {
  Real z = aft_noise(rules.parameter, score, label);
  bool seen = was_seen(label);
  if (rules.distribution == kExtremeNoise) return real_add(real_exp(z), seen ? -z : i64(0));
  Real size = real_abs(z);
  if (rules.distribution == kLogisticNoise) {
    Real tail = real_add(max(z, i64(0)), real_log1p(real_exp(-size)));
    return seen ? real_add(real_scale(tail, 1), -z) : tail;
  }
  Real of_density = real_add(real_scale(real_multiply(z, z), -1), kLogRootTwoPi);
  if (seen) return of_density;
  Real of_tail = real_add(of_density, real_log(real_add(size, normal_excess(size))));
  return z >= 0 ? of_tail : -real_log(real_add(kRealOne, -real_exp(-of_tail)));
}

// Cox's loss has a term for each event's own score, and one for each time: the weight of its events times the
// logarithm of the risks of the rows that last as long. Those are summed as limbs, from the latest time.
SHARED_FN Real own_event_term(i64 score, u32 event_weight) {
  return -real_multiply(log_risk(score), real_from_stored(event_weight));
}

SHARED_FN Real at_risk_term(Real event_weight, u64 limb0, u64 limb1, u64 limb2, u64 limb3) {
  Real low = real_add(real_from_parts(false, max(limb0, u64(1)), 0), real_from_parts(false, limb1, kLimbBits));
  Real high = real_add(real_from_parts(false, limb2, 2 * kLimbBits), real_from_parts(false, limb3, 3 * kLimbBits));
  return real_multiply(event_weight, real_log(real_scale(real_add(low, high), -kRiskShift)));
}

SHARED_END

#endif
