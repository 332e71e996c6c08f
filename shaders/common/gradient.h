// A row's gradient and hessian in their three forms.
//   stored: float32 bit patterns, made by integer arithmetic. Objectives write these.
//   narrow: a few bits, rounded at random. Histograms sum these to choose splits.
//   wide:   up to 62 - log2(rows) bits. Leaves sum these to choose values.
#ifndef SHADERS_COMMON_GRADIENT_H
#define SHADERS_COMMON_GRADIENT_H

#include "shaders/common/portable.h"

SHARED_BEGIN

// Each is zero or a normal finite number, with the row's weight included; the hessian is not negative.
struct GradientPair {
  u32 gradient;
  u32 hessian;
};

// As a hessian: the row is left out of this tree, by bagging or GOSS.
SHARED_CONST u32 kOutOfBag = 0xffffffffU;
SHARED_CONST u32 kSignBit = 0x80000000U;
// Magnitude bits of narrow values. With a sign and a 32-bit count, sums of 2^32 rows take 127 bits.
SHARED_CONST u32 kNarrowBits = 15u;

// fixed = stored * 2^shift.
struct Shifts {
  i32 gradient;
  i32 hessian;
};

SHARED_FN i32 stored_exponent(u32 stored) { return i32((stored >> 23) & 0xffu) - 127; }
SHARED_FN u32 stored_mantissa(u32 stored) { return (stored << 1) == 0u ? 0u : (stored << 8) | kSignBit; }

// The largest shift that keeps `largest` at or below 2^bits - 1.
SHARED_FN i32 narrow_shift(u32 largest, u32 bits) {
  if (largest == 0u) return 0;
  bool over = stored_mantissa(largest) > (0xffffffffU << (32u - bits));
  return i32(bits) - stored_exponent(largest) - (over ? 2 : 1);
}

// `largest` holds the greatest magnitudes among the rows in the bag.
SHARED_FN Shifts narrow_shifts(GradientPair largest, u32 gradient_bits, u32 hessian_bits) {
  Shifts shifts;
  shifts.gradient = narrow_shift(largest.gradient, gradient_bits);
  shifts.hessian = narrow_shift(largest.hessian, hessian_bits);
  return shifts;
}

// Keeps a sum over `row_count` rows below 2^62.
SHARED_FN Shifts wide_shifts(GradientPair largest, u64 row_count) {
  i32 top = 60 - top_bit(row_count | 1UL);
  Shifts shifts;
  shifts.gradient = top - stored_exponent(largest.gradient);
  shifts.hessian = top - stored_exponent(largest.hessian);
  return shifts;
}

// |stored| * 2^shift, rounded up with the probability of its fraction; `noise` has 16 bits.
SHARED_FN u32 narrow_magnitude(u32 stored, i32 shift, u32 noise) {
  u32 fine = (stored_mantissa(stored) >> 1) >> min(31u, u32(14 - stored_exponent(stored) - shift));
  return (fine + noise) >> 16;
}

// The signed gradient in the high half and the hessian, at least 1, in the low half.
// `noise` is draw(rounding key, the row's number).
SHARED_FN u32 narrow_pair(GradientPair pair, Shifts shifts, u32 noise) {
  u32 gradient = narrow_magnitude(pair.gradient, shifts.gradient, noise & 0xffffu);
  u32 hessian = max(1u, narrow_magnitude(pair.hessian, shifts.hessian, noise >> 16));
  return (((pair.gradient & kSignBit) != 0u ? 0u - gradient : gradient) << 16) | hessian;
}

SHARED_FN i32 narrow_gradient(u32 narrow) { return i32(narrow) >> 16; }
SHARED_FN u32 narrow_hessian(u32 narrow) { return narrow & 0xffffu; }

// stored * 2^shift, cut toward zero.
SHARED_FN i64 wide_value(u32 stored, i32 shift) {
  i64 value = i64((u64(stored_mantissa(stored)) << 32) >> min(63u, u32(63 - stored_exponent(stored) - shift)));
  return (stored & kSignBit) != 0u ? -value : value;
}

SHARED_END

#endif
