// Log loss against a label that is itself a probability, held as a Real.
#ifndef SHADERS_COMMON_OBJECTIVES_CROSS_ENTROPY_H
#define SHADERS_COMMON_OBJECTIVES_CROSS_ENTROPY_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

SHARED_FN RealPair cross_entropy_gradient(ObjectiveRules rules, i64 score, Real label) {
  // Working from the unlikely side keeps small gradients precise.
  Real unlikely = real_sigmoid(-real_abs(real_of_steps(rules, score)));
  Real gradient = score < 0 ? real_add(unlikely, -label) : real_add(real_add(kRealOne, -label), -unlikely);
  return real_pair(gradient, real_multiply(unlikely, real_add(kRealOne, -unlikely)));
}

SHARED_END

#endif
