// Accelerated failure time: log(time) is the score plus noise of a fixed scale. The label is 2 * log(time) in steps,
// plus 1 where the event was seen. `first` is 1 / scale, and `second` the number of the AftDistribution.
#ifndef SHADERS_COMMON_OBJECTIVES_AFT_H
#define SHADERS_COMMON_OBJECTIVES_AFT_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

// The numbers of AftDistribution, after the normal one.
SHARED_CONST u32 kLogisticNoise = 1u;
SHARED_CONST u32 kExtremeNoise = 2u;

// 1 / sqrt(2 pi).
SHARED_CONST Real kNormalPeak = (i64(kRealBias - 33) << 32) | i64(0xcc42299fU);

// For z >= 0, the normal distribution's hazard less z: a polynomial in 4 / (4 + z). Relative error below 10^-6.
SHARED_FN Real normal_excess(Real z) {
  Real near = real_divide(kRealOne, real_add(kRealOne, real_scale(z, -2)));
  i64 t = real_to_fixed(near, 30);
  i64 sum = i64(1895537847) - ((i64(483386876) * t) >> 30);
  sum = ((sum * t) >> 30) - i64(2646448109U);
  sum = ((sum * t) >> 30) + i64(1602253726);
  sum = ((sum * t) >> 30) - i64(651503299);
  sum = ((sum * t) >> 30) + i64(216347560);
  sum = ((sum * t) >> 30) + i64(151242548);
  sum = ((sum * t) >> 30) + i64(235826870);
  sum = ((sum * t) >> 30) + i64(268415739);
  sum = ((sum * t) >> 30) + i64(268435535);
  return real_multiply(near, real_from(sum, -30));
}

// z, the noise over its scale.
SHARED_FN Real aft_noise(Real inverse_scale, i64 score, i64 label) {
  return real_multiply(real_from((label >> 1) - score, -32), inverse_scale);
}

// From here on, derivatives of the loss by z.
SHARED_FN RealPair censored_normal_slopes(Real z) {
  Real size = real_abs(z);
  Real excess = normal_excess(size);
  Real hazard = real_add(size, excess);
  if (z < 0) {
    Real density = real_multiply(kNormalPeak, real_exp(-real_scale(real_multiply(size, size), -1)));
    hazard = real_divide(density, real_add(kRealOne, -real_divide(density, hazard)));
    excess = real_add(hazard, size);
  }
  return real_pair(hazard, real_multiply(hazard, excess));
}

SHARED_FN RealPair aft_slopes(Real distribution, Real z, bool seen) {
  if (distribution == 0) return seen ? real_pair(z, kRealOne) : censored_normal_slopes(z);
  if (distribution == kRealOne) {
    Real share = real_sigmoid(z);
    Real density = real_multiply(share, real_sigmoid(-z));
    return seen ? real_pair(real_add(real_scale(share, 1), -kRealOne), real_scale(density, 1))
                : real_pair(share, density);
  }
  Real hazard = real_exp(min(z, real_scale(kRealOne, 5)));
  return real_pair(seen ? real_add(hazard, -kRealOne) : hazard, hazard);
}

// Where the loss is almost straight, the hessian is raised so that no step passes the label by more than one scale.
SHARED_FN RealPair aft_gradient(ObjectiveRules rules, i64 score, i64 label) {
  Real z = aft_noise(rules.first, score, label);
  RealPair slopes = aft_slopes(rules.second, z, was_seen(label));
  Real hessian = max(slopes.hessian, real_divide(real_abs(slopes.gradient), real_add(kRealOne, real_abs(z))));
  return real_pair(-real_multiply(slopes.gradient, rules.first),
                   real_multiply(hessian, real_multiply(rules.first, rules.first)));
}

SHARED_END

#endif
