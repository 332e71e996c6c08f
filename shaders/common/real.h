// Floating-point numbers made of integer operations, so that every device gets the same bits.
// A Real is an i64 holding sign * ((exponent + bias) << 32 | mantissa), with the mantissa's top bit set.
// Zero is 0, negation is `-`, and integer comparison orders Reals. Results are cut toward zero, with a
// relative error below 2^-31 (for a sum, relative to the larger term).
#ifndef SHADERS_COMMON_REAL_H
#define SHADERS_COMMON_REAL_H

#include "shaders/common/portable.h"

SHARED_BEGIN

#ifdef __cplusplus
using Real = i64;
#else
#define Real i64
#endif

SHARED_CONST i32 kRealBias = 16384;
// Above every Real that arithmetic on doubles' range can give. For comparisons only.
SHARED_CONST Real kRealHuge = i64(1) << 47;

SHARED_FN u32 real_mantissa(Real x) { return u32(magnitude(x)); }
// |x| = mantissa * 2^exponent.
SHARED_FN i32 real_exponent(Real x) { return i32(magnitude(x) >> 32) - kRealBias; }

// `mantissa` has its top bit set, or is zero. Nothing here branches, since a GPU would.
SHARED_FN Real real_pack(bool negative, u32 mantissa, i32 exponent) {
  u32 biased = u32(exponent + kRealBias) & u32(i32(mantissa) >> 31);
  Real code = i64((u64(biased) << 32) | u64(mantissa));
  Real opposite = -code;
  return negative ? opposite : code;
}

SHARED_FN Real real_from_parts(bool negative, u64 value, i32 exponent) {
  i32 top = top_bit(value);
  return real_pack(negative, u32((value << ((63 - top) & 63)) >> 32), exponent + top - 31);
}

// value * 2^exponent.
SHARED_FN Real real_from(i64 value, i32 exponent) { return real_from_parts(value < 0, magnitude(value), exponent); }

// x * 2^exponent.
SHARED_FN Real real_scale(Real x, i32 exponent) {
  i64 change = i64(exponent) * (i64(1) << 32);
  if (x == 0) return x;
  return x < 0 ? x - change : x + change;
}

SHARED_FN Real real_multiply(Real a, Real b) {
  u64 product = wide_product(real_mantissa(a), real_mantissa(b));
  i32 cut = 31 + i32(product >> 63);
  return real_pack((a < 0) != (b < 0), u32(product >> cut), real_exponent(a) + real_exponent(b) + cut);
}

// (a << 32) / b, where `b` has its top bit set. No GPU divides 64-bit integers, and its compiler's general routine is
// several times as long as this. `inverse` is 2^48 / b, low by under 2^-14 of it, so each turn adds 14 good bits.
SHARED_FN u64 mantissa_quotient_in_steps(u32 a, u32 b) {
  u32 inverse = 0xffffffffU / ((b >> 16) + 1u);
  u32 whole = a >= b ? 1u : 0u;
  a -= whole * b;
  u32 fraction = u32(wide_product(a, inverse) >> 16);
  fraction += u32(wide_product(u32(((u64(a) << 32) - wide_product(fraction, b)) >> 19), inverse) >> 29);
  fraction += u32(wide_product(u32(((u64(a) << 32) - wide_product(fraction, b)) >> 19), inverse) >> 29);
  fraction += (u64(a) << 32) - wide_product(fraction, b) >= u64(b) ? 1u : 0u;
  return (u64(whole) << 32) | u64(fraction);
}

// `b` must not be zero.
SHARED_FN Real real_divide(Real a, Real b) {
#ifdef __cplusplus
  u64 quotient = (u64(real_mantissa(a)) << 32) / u64(real_mantissa(b));
#else
  u64 quotient = mantissa_quotient_in_steps(real_mantissa(a), real_mantissa(b));
#endif
  i32 cut = i32(quotient >> 32);
  return real_pack((a < 0) != (b < 0), u32(quotient >> cut), real_exponent(a) - real_exponent(b) - 32 + cut);
}

SHARED_FN Real real_add(Real a, Real b) {
  bool in_order = magnitude(a) >= magnitude(b);
  Real large = in_order ? a : b;
  Real small = in_order ? b : a;
  u64 first = u64(real_mantissa(large)) << 31;
  u64 second = (u64(real_mantissa(small)) << 31) >> min(63, real_exponent(large) - real_exponent(small));
  return real_from_parts(large < 0, (a < 0) == (b < 0) ? first + second : first - second, real_exponent(large) - 31);
}

// x * 2^shift as an integer, cut toward zero; magnitudes of 2^61 and more give 2^61.
SHARED_FN i64 real_to_fixed(Real x, i32 shift) {
  if (x == 0) return x;
  i32 up = real_exponent(x) + shift;
  u64 mantissa = u64(real_mantissa(x));
  i64 value = i64(1) << 61;
  if (up < 30) value = i64(up >= 0 ? mantissa << up : mantissa >> min(63, -up));
  return x < 0 ? -value : value;
}

SHARED_END

#endif
