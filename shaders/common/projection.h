// One gradient that stands for all of a row's outputs, on which a shared tree finds its shape: the sum of theirs, each
// with a factor whose sign is drawn anew every round. In the mean over the signs, a split's gain is the sum of the
// outputs' own gains. The hessian is the mean of theirs.
#ifndef SHADERS_COMMON_PROJECTION_H
#define SHADERS_COMMON_PROJECTION_H

#include "shaders/common/stored.h"

SHARED_BEGIN

// Terms count 2^-kProjectionShift, and those above 2^11 count as that, so that 2^16 of them can be added.
SHARED_CONST i32 kProjectionShift = 34;
SHARED_CONST u32 kLargestProjected = 0x45000000U;

// Cut toward zero, where wide_value would give the smallest values one step.
SHARED_FN i64 term_of(u32 size, u32 sign_bit) {
  const u32 one_step = u32(127 - kProjectionShift) << 23;
  return wide_value(size < one_step ? 0u : min(size, kLargestProjected) | sign_bit, kProjectionShift);
}

// `factor` is a stored value of either sign.
SHARED_FN i64 projected_term(u32 stored, u32 factor) {
  u32 size = stored & ~kSignBit;
  if ((factor & ~kSignBit) != kStoredOne) size = stored_multiply(size, factor & ~kSignBit);
  return term_of(size, (stored ^ factor) & kSignBit);
}

SHARED_FN i64 hessian_term(u32 hessian) { return term_of(hessian, 0u); }

// `first` is the row's pair for any one output.
SHARED_FN GradientPair projected_pair(GradientPair first, i64 gradients, i64 hessians, u32 output_count) {
  if (first.hessian == kOutOfBag) return first;
  return make_pair_of(stored_from_real(real_from(gradients, -kProjectionShift), 0),
                      stored_from_real(real_from(i64(u64(hessians) / u64(output_count)), -kProjectionShift), 0));
}

SHARED_END

#endif
