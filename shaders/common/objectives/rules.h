// What the objectives in this folder share. Each file there holds one objective's gradient, for both languages.
// list.h names them all.
#ifndef SHADERS_COMMON_OBJECTIVES_RULES_H
#define SHADERS_COMMON_OBJECTIVES_RULES_H

#include "shaders/common/score.h"
#include "shaders/common/stored.h"

SHARED_BEGIN

struct ObjectiveRules {
  Real first;  // the objective's own constants, from its ObjectiveConstants
  Real second;
  Real centre;  // the raw score of 0 steps
  i32 score_exponent;
  i32 gradient_exponent;  // as in the ScoringPlan, but before weights
  i32 hessian_exponent;
  u32 slope;           // Q31, in [1, 2): the logit of 2^32 steps. The rest of `sigmoid` is in the exponents
  u32 halving_rate;    // Q30: slope * log2(e)
  u32 hessian_factor;  // softmax: classes / (classes - 1), stored; it makes up for the one score too many
};
SHARED_SIZE(ObjectiveRules, 48)

// Most objectives return this, in true units. The hottest return a GradientPair, from 32-bit arithmetic.
struct RealPair {
  Real gradient;
  Real hessian;
};

SHARED_FN RealPair real_pair(Real gradient, Real hessian) {
  RealPair pair;
  pair.gradient = gradient;
  pair.hessian = hessian;
  return pair;
}

SHARED_FN GradientPair stored_pair(ObjectiveRules rules, RealPair pair) {
  return make_pair_of(stored_from_real(pair.gradient, rules.gradient_exponent),
                      stored_from_real(pair.hessian, rules.hessian_exponent));
}

SHARED_FN GradientPair stored_pair(ObjectiveRules /*rules*/, GradientPair pair) { return pair; }

SHARED_FN Real real_of_steps(ObjectiveRules rules, i64 steps) { return real_from(steps, rules.score_exponent); }

// Survival's labels end in this bit.
SHARED_FN bool was_seen(i64 label) { return (u32(u64(label)) & 1u) != 0u; }

// How often odds halve over a distance in scores, in Q22. Logits beyond 256 count as 256.
SHARED_FN u32 halvings(ObjectiveRules rules, u64 steps) {
  return high_product(u32(steps >> 40) != 0u ? 0xffffffffU : u32(steps >> 8), rules.halving_rate);
}

// 2^-halvings in Q31.
SHARED_FN u32 odds_after(u32 halving_count) { return half_power(halving_count << 10) >> min(halving_count >> 22, 31u); }

// The probabilities of the two sides of a logit.
struct Chances {
  u32 likely;    // Q31
  u32 unlikely;  // Q30 * 2^-unlikely_shift
  u32 unlikely_shift;
};

SHARED_FN Chances chances_after(u32 halving_count) {
  Chances chances;
  chances.unlikely_shift = min(halving_count >> 22, 100u);
  u32 power = half_power(halving_count << 10);
  chances.likely = reciprocal(kOneQ31 + min(power >> min(chances.unlikely_shift, 31u), kOneQ31 - 1u));
  chances.unlikely = high_product(power, chances.likely);
  return chances;
}

SHARED_END

#endif
