// Between doubles and the integer forms that the backends compute with. All of it is exact or rounds by IEEE rules.
#pragma once

#include <bit>
#include <cmath>

#include "shaders/common/real.h"

namespace trainer {

// `value` must be finite.
inline Real real_of(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return real_from(std::llrint(fraction * 0x1p32), exponent - 32);
}

inline double double_of(Real x) {
  const double size = std::ldexp(real_mantissa(x), real_exponent(x));
  return x < 0 ? -size : size;
}

// floor(log2 |value|), or 0 for 0.
inline i32 exponent_of(double value) { return value == 0 ? 0 : std::ilogb(value); }
inline i32 leading_exponent(Real x) { return x == 0 ? 0 : real_exponent(x) + 31; }

// 2^exponent, kept among the normal doubles.
inline double power_of_two(i32 exponent) {
  return std::bit_cast<double>(static_cast<u64>(std::clamp(exponent, -1022, 1023) + 1023) << 52);
}

// The nearest integer, kept within +-limit.
inline i64 rounded(double value, i64 limit) {
  const double kept = std::clamp(value, -static_cast<double>(limit), static_cast<double>(limit));
  return static_cast<i64>(kept + std::copysign(0.5, kept));
}

// A weight below 2, as a stored value. However small, it stays above zero.
inline u32 stored_weight(double weight) { return std::bit_cast<u32>(static_cast<float>(std::max(weight, 0x1p-100))); }

// A weight below 2, as an integer from 1 to 2^31 - 1.
inline u32 whole_weight(double weight) { return static_cast<u32>(std::clamp(weight * 0x1p30 + 0.5, 1.0, 0x1p31 - 1)); }

}  // namespace trainer
