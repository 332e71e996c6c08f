// A row's gradient and hessian in their four forms.
//   stored: float32 bit patterns, made by integer arithmetic. Objectives write these.
//   narrow: a few bits, rounded at random. Histograms sum these to choose splits.
//   fine:   11 bits and an exponent. They replace the narrow ones in a tree whose rows span too much; see rules.h.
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

// Whether the value is not zero, but less than one narrow step.
SHARED_FN bool is_faint(u32 stored, i32 shift) {
  return (stored & ~kSignBit) - 1u < (u32(max(127 - shift, 1)) << 23) - 1u;
}

// A fine magnitude is a float of 15 bits that stands for a whole number up to 2^40. Codes up to 2048 stand for
// themselves, and every further 1024 double the spacing: 2049 is 2050, 3072 is 4096 and 3073 is 4100.
SHARED_CONST i32 kFineFractionBits = 10;
SHARED_CONST i32 kMostFinerBits = 25;

SHARED_FN u32 fine_code(u32 stored, i32 shift, u32 noise) {
  i32 dropped = (stored << 1) == 0u ? 0 : max(stored_exponent(stored) + shift - kFineFractionBits, 0);
  return (u32(dropped) << kFineFractionBits) + narrow_magnitude(stored, shift - dropped, noise);
}

SHARED_FN u64 fine_magnitude(u32 code) {
  u32 dropped = max(code >> kFineFractionBits, 1u) - 1u;
  return u64(code - (dropped << kFineFractionBits)) << dropped;
}

// From the high bit down: | the gradient's sign | its code: 15 | the hessian's code, at least 1: 16 |
// Hessians are rounded down, so that no leaf reaches min_sum_hessian_in_leaf by rounding.
SHARED_FN u32 fine_pair(GradientPair pair, Shifts shifts, u32 noise) {
  return (pair.gradient & kSignBit) | (fine_code(pair.gradient, shifts.gradient, noise & 0xffffu) << 16) |
         max(1u, fine_code(pair.hessian, shifts.hessian, 0u));
}

SHARED_FN i64 fine_gradient(u32 fine) {
  i64 size = i64(fine_magnitude((fine >> 16) & 0x7fffu));
  return (fine & kSignBit) != 0u ? -size : size;
}
SHARED_FN u64 fine_hessian(u32 fine) { return fine_magnitude(fine & 0xffffu); }

// stored * 2^shift, cut toward zero.
SHARED_FN i64 wide_value(u32 stored, i32 shift) {
  i64 value = i64((u64(stored_mantissa(stored)) << 32) >> min(63u, u32(63 - stored_exponent(stored) - shift)));
  return (stored & kSignBit) != 0u ? -value : value;
}

SHARED_END

#endif
