// Which rows a round's trees see.
#ifndef SHADERS_COMMON_SAMPLING_H
#define SHADERS_COMMON_SAMPLING_H

#include "shaders/common/random.h"
#include "shaders/common/stored.h"

SHARED_BEGIN

// A row stays if its draw is at most its class's bound.
struct Bag {
  u64 key;
  u32 negative_bound;
  u32 positive_bound;
};
SHARED_SIZE(Bag, 16)

SHARED_CONST u32 kKeepAll = 0xffffffffU;

SHARED_FN bool keeps_all(Bag bag) { return (bag.negative_bound & bag.positive_bound) == kKeepAll; }
SHARED_FN bool is_balanced(Bag bag) { return bag.negative_bound != bag.positive_bound; }

SHARED_FN GradientPair bagged(GradientPair pair, Bag bag, u32 row_number, bool positive) {
  bool kept = draw(bag.key, row_number) <= (positive ? bag.positive_bound : bag.negative_bound);
  return make_pair_of(kept ? pair.gradient : 0u, kept ? pair.hessian : kOutOfBag);
}

// GOSS ranks a row by the sum over trees of |gradient * hessian|. This adds one tree's term.
SHARED_FN u32 goss_importance(u32 so_far, GradientPair pair) {
  return stored_add(so_far, stored_multiply(pair.gradient & ~kSignBit, pair.hessian));
}

// For a row below GOSS's threshold: drawn from `bag`, and amplified to stand for those that were not.
SHARED_FN GradientPair goss_minor(GradientPair pair, Bag bag, u32 row_number, u32 amplifier) {
  return bagged(weighted(pair, amplifier), bag, row_number, false);
}

SHARED_END

#endif
