// Doubles, held as their bits and worked on with integers. Many GPUs have no float64, and Vulkan lets the others
// round either way.
#ifndef SHADERS_PREDICT_DOUBLES_H
#define SHADERS_PREDICT_DOUBLES_H

#include "shaders/common/portable.h"

SHARED_BEGIN

SHARED_CONST u64 kDoubleSign = 0x8000000000000000UL;
SHARED_CONST u64 kDoubleInfinity = 0x7ff0000000000000UL;

SHARED_FN bool double_is_nan(u64 bits) { return (bits & ~kDoubleSign) > kDoubleInfinity; }

// Compares as the number does, with both zeros equal.
SHARED_FN i64 double_order(u64 bits) { return bits < kDoubleSign ? i64(bits) : -i64(bits & ~kDoubleSign); }

// These take a double without its sign, which is then double_digits * 2^(double_exponent - 1075).
SHARED_FN u32 double_exponent(u64 size) { return max(u32(size >> 52), 1u); }
SHARED_FN u64 double_digits(u64 size) { return size - (u64(double_exponent(size) - 1u) << 52); }

// The whole part of a number that is at least 0 and below 2^32.
SHARED_FN u32 double_to_u32(u64 bits) {
  u64 size = bits & ~kDoubleSign;
  return u32(double_digits(size) >> min(1075u - double_exponent(size), 63u));
}

// IEEE 754's sum, rounded to the nearest and then to even. Neither is NaN, and `b` is finite.
SHARED_FN u64 add_doubles(u64 a, u64 b) {
  u64 larger = max(a & ~kDoubleSign, b & ~kDoubleSign);
  u64 smaller = min(a & ~kDoubleSign, b & ~kDoubleSign);
  u64 sign = (larger == (a & ~kDoubleSign) ? a : b) & kDoubleSign;

  // Nine more bits follow the digits; the last is set if any were shifted out.
  u32 exponent = double_exponent(larger);
  u32 distance = min(exponent - double_exponent(smaller), 63u);
  u64 addend = double_digits(smaller) << 9;
  u64 aligned = addend >> distance;
  if ((aligned << distance) != addend) aligned |= 1UL;
  u64 total = (double_digits(larger) << 9) + ((a ^ b) < kDoubleSign ? aligned : 0UL - aligned);

  // The top digit moves to bit 62, unless the sum is subnormal. It then carries into the exponent's field.
  u32 shift = min(u32(62 - top_bit(total)), exponent);
  total <<= shift;
  u64 size = (u64(exponent - shift) << 52) + ((total + 511UL + ((total >> 10) & 1UL)) >> 10);
  if (larger == kDoubleInfinity) return a;
  return total == 0UL ? a & b & kDoubleSign : sign | min(size, kDoubleInfinity);
}

// The nearest float32, and then the even one, as a double. It takes no NaN.
SHARED_FN u64 round_to_float(u64 bits) {
  const u64 least_normal = 0x3810000000000000UL;
  const u64 largest = 0x47efffffe0000000UL;
  const u64 coarse = 0x39e0000000000000UL;  // 2^-97, whose last digit is worth a subnormal float's
  u64 size = bits & ~kDoubleSign;
  u64 rounded = (size + 0xfffffffUL + ((size >> 29) & 1UL)) & ~0x1fffffffUL;
  if (size < least_normal) rounded = add_doubles(add_doubles(size, coarse), kDoubleSign | coarse);
  return (bits & kDoubleSign) | (rounded > largest ? kDoubleInfinity : rounded);
}

SHARED_END

#endif
