// LambdaRank. With a query ordered by score, every pair that has a row above the truncation level pulls its more
// relevant row up and the other down, by the change in NDCG that swapping them would make.
#ifndef SHADERS_COMMON_OBJECTIVES_LAMBDARANK_H
#define SHADERS_COMMON_OBJECTIVES_LAMBDARANK_H

#include "shaders/common/objectives/rules.h"

SHARED_BEGIN

// A row at its place in its query's order.
struct Ranked {
  u32 gain;      // Q31, over the query's best possible DCG
  u32 discount;  // Q32
  u32 depth;     // halvings below the query's best score
};
SHARED_SIZE(Ranked, 12)

// Both Q30. The gradient is the upper row's, and the lower row's is its opposite.
struct Pull {
  i32 gradient;
  u32 hessian;
};

// lambdarank_norm divides by 0.01 + the distance in scores. This is 0.01 in halvings, or 0 to leave that out.
SHARED_FN u32 pull_softening(ObjectiveRules rules, bool all_tied) {
  if (rules.first == 0 || all_tied) return 0u;
  return u32(min(max(real_to_fixed(rules.first, 22), i64(256)), i64(1) << 30));
}

// softening / (softening + distance) in Q31.
SHARED_FN u32 pull_damping(u32 softening, u32 distance) {
  u32 total = softening + distance;
  i32 spare = 31 - top_bit(total | 256u);
  return high_product(softening << spare, reciprocal(total << spare)) << 1;
}

SHARED_FN Pull pair_pull(Ranked upper, Ranked lower, u32 softening) {
  u32 distance = lower.depth - upper.depth;
  u32 change = high_product(max(upper.gain, lower.gain) - min(upper.gain, lower.gain), upper.discount - lower.discount);
  u32 damped = high_product(change, pull_damping(softening, distance)) << 1;
  Chances chances = chances_after(distance);
  u32 unlikely = (chances.unlikely << 1) >> min(chances.unlikely_shift, 31u);
  bool in_order = upper.gain > lower.gain;
  u32 size = high_product(softening == 0u ? change : damped, in_order ? unlikely : chances.likely);
  Pull pull;
  pull.gradient = in_order ? -i32(size) : i32(size);
  pull.hessian = high_product(size << 1, in_order ? chances.likely : unlikely);
  return pull;
}

// What turns a query's sums of pulls into stored gradients. `total` sums the size of every pair's gradient.
SHARED_FN Real pull_scale(ObjectiveRules rules, bool all_tied, i64 total) {
  Real slope = real_from(i64(rules.slope), -31);
  Real scale = real_multiply(slope, real_from(i64(pull_softening(rules, all_tied) == 0u ? 1 : 100), -30));
  if (rules.first == 0 || total == 0) return scale;
  Real sum = real_multiply(scale, real_from(2 * total, rules.gradient_exponent));
  return real_multiply(scale, real_divide(real_multiply(real_log1p(sum), kRealLog2E), sum));
}

SHARED_FN GradientPair lambdarank_gradient(ObjectiveRules rules, Real scale, i64 gradient, i64 hessian) {
  return make_pair_of(
      stored_from_real(real_multiply(scale, real_from(gradient, 0)), 0),
      stored_from_real(real_multiply(real_multiply(scale, real_from(i64(rules.slope), -31)), real_from(hessian, 0)),
                       0));
}

SHARED_END

#endif
