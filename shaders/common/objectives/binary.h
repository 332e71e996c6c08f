// Log loss of two classes. The label is 0 or 1.
#ifndef SHADERS_COMMON_OBJECTIVES_BINARY_H
#define SHADERS_COMMON_OBJECTIVES_BINARY_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

// Relative errors are below 2^-18.
SHARED_FN GradientPair binary_gradient(ObjectiveRules rules, i64 score, i64 label) {
  Chances chances = chances_after(halvings(rules, magnitude(score)));
  u32 likely = high_product(chances.likely, rules.slope);      // Q30
  u32 unlikely = high_product(chances.unlikely, rules.slope);  // Q29
  i32 shift = i32(chances.unlikely_shift);
  bool positive = u32(label) != 0u;
  bool right = (u32(u64(score) >> 63) == 0u) == positive;
  u32 gradient = stored_from(right ? unlikely >> 6 : likely >> 7, right ? -23 - shift : -23);
  return make_pair_of(with_sign(positive, gradient),
                      stored_from(high_product(unlikely << 2, likely) >> 7, -22 - shift));
}

SHARED_END

#endif
