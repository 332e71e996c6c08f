// Powers, logarithms and reciprocals from integer multiplications. "Q31" is an integer that counts 2^-31.
// The polynomials interpolate at Chebyshev points. tests/score checks each stated error against long double.
#ifndef SHADERS_COMMON_ELEMENTARY_H
#define SHADERS_COMMON_ELEMENTARY_H

#include "shaders/common/real.h"

SHARED_BEGIN

SHARED_CONST u32 kOneQ31 = 0x80000000U;
SHARED_CONST Real kRealOne = (i64(kRealBias - 31) << 32) | i64(kOneQ31);
SHARED_CONST Real kRealLog2E = (i64(kRealBias - 31) << 32) | i64(0xb8aa3b29U);
SHARED_CONST Real kRealLn2 = (i64(kRealBias - 32) << 32) | i64(0xb17217f8U);

SHARED_FN u32 high_product(u32 a, u32 b) { return u32(wide_product(a, b) >> 32); }

// 2^-fraction, from Q32 to Q31. Exact at 0, and within 2^-30.
SHARED_FN u32 half_power(u32 fraction) {
  u32 sum = 0x0009c200U - high_product(fraction, 0x0000bda6U);
  sum = 0x005728b0U - high_product(fraction, sum);
  sum = 0x027641a9U - high_product(fraction, sum);
  sum = 0x0e358127U - high_product(fraction, sum);
  sum = 0x3d7f7bcbU - high_product(fraction, sum);
  sum = 0xb17217f7U - high_product(fraction, sum);
  return kOneQ31 - ((high_product(fraction, sum) + 1u) >> 1);
}

// 1 / x for x in [1, 2), both Q31. Below 1, and within 2^-26: a parabola, then two steps of Newton's method.
SHARED_FN u32 reciprocal(u32 x) {
  u32 result = 0x7eb50296U - high_product(x << 1, 0x676f3122U - high_product(x << 1, 0x295fad41U));
  result = high_product(result, (kOneQ31 - high_product(x, result)) << 1) << 1;
  return high_product(result, (kOneQ31 - high_product(x, result)) << 1) << 1;
}

// log(1 + fraction) / fraction, from Q32 to Q31, within 2^-29.
SHARED_FN u32 log1p_ratio(u32 fraction) {
  u32 sum = 0x020ceb4aU - high_product(fraction, 0x0049ce11U);
  sum = 0x06d36053U - high_product(fraction, sum);
  sum = 0x0e79d98cU - high_product(fraction, sum);
  sum = 0x16cde7c8U - high_product(fraction, sum);
  sum = 0x1df1d9eeU - high_product(fraction, sum);
  sum = 0x240e173aU - high_product(fraction, sum);
  sum = 0x2a94f4eeU - high_product(fraction, sum);
  sum = 0x33310ce7U - high_product(fraction, sum);
  sum = 0x3fffe362U - high_product(fraction, sum);
  sum = 0x555554beU - high_product(fraction, sum);
  sum = 0x7fffffffU - high_product(fraction, sum);
  return kOneQ31 - ((high_product(fraction, sum) + 1u) >> 1);
}

SHARED_FN Real real_abs(Real x) { return i64(magnitude(x)); }

// Relative error below 2^-29 * (1 + |x|). Results are kept between 2^-2048 and 2^2048.
SHARED_FN Real real_exp(Real x) {
  const i64 limit = i64(2048) << 32;
  i64 power = real_to_fixed(real_multiply(x, kRealLog2E), 32);
  u64 below_limit = u64(limit - min(max(power, -limit), limit));
  return real_from_parts(false, u64(half_power(u32(below_limit))), 2048 - 31 - i32(below_limit >> 32));
}

// For x > 0. Absolute error below 2^-29 * (1 + |log x|).
SHARED_FN Real real_log(Real x) {
  u32 fraction = real_mantissa(x) << 1;
  i64 of_mantissa = i64(wide_product(fraction, log1p_ratio(fraction)) >> 23);
  const i64 ln2 = i64(0xb17217f7d2UL);
  return real_from(i64(real_exponent(x) + 31) * ln2 + of_mantissa, -40);
}

// log(1 + x) for x >= 0. Relative error below 2^-28.
SHARED_FN Real real_log1p(Real x) {
  if (x >= kRealOne) return real_log(real_add(x, kRealOne));
  return real_multiply(x, real_from(i64(log1p_ratio(u32(real_to_fixed(x, 32)))), -31));
}

// 1 / (1 + exp(-x)). Relative error below 2^-28 * (1 + |x|).
SHARED_FN Real real_sigmoid(Real x) { return real_divide(kRealOne, real_add(kRealOne, real_exp(-x))); }

SHARED_END

#endif
