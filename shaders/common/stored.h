// Arithmetic on stored values: the float32 bit patterns of gradient.h. Results are cut toward zero; those too
// small for a normal number become zero, and those above 2^113 stay near it. Nothing here branches in a way
// that stops a compiler from vectorising it.
#ifndef SHADERS_COMMON_STORED_H
#define SHADERS_COMMON_STORED_H

#include "shaders/common/elementary.h"
#include "shaders/common/gradient.h"

SHARED_BEGIN

SHARED_CONST u32 kStoredOne = 0x3f800000U;

// `value` is below 2^24, so no rounding is involved and the processor's conversion gives the same bits.
SHARED_FN u32 stored_exactly(u32 value) {
#ifdef __cplusplus
  return std::bit_cast<u32>(static_cast<float>(static_cast<i32>(value)));
#else
  i32 top = top_bit(value | 1u);
  return value == 0u ? 0u : (u32(top + 126) << 23) + (value << (23 - top));
#endif
}

// The number of bits in `value`, which is below 2^24.
SHARED_FN i32 bit_length(u32 value) {
#ifdef __cplusplus
  return max(i32(stored_exactly(value) >> 23) - 126, 0);
#else
  return top_bit(value) + 1;
#endif
}

// value * 2^exponent, for a value below 2^24.
SHARED_FN u32 stored_from(u32 value, i32 exponent) {
  u32 bits = stored_exactly(value);
  i32 field = value == 0u ? 0 : i32(bits >> 23) + exponent;
  return field <= 0 ? 0u : (u32(min(field, 240)) << 23) | (bits & 0x7fffffU);
}

// The same for a value below 2^48.
SHARED_FN u32 stored_from_wide(u64 value, i32 exponent) {
  u32 high = u32(value >> 24);
  i32 dropped = bit_length(high);
  return stored_from((high << (24 - dropped)) | ((u32(value) & 0xffffffU) >> dropped), exponent + dropped);
}

SHARED_FN u32 with_sign(bool negative, u32 stored) { return stored | (negative && stored != 0u ? kSignBit : 0u); }

// x * 2^-exponent.
SHARED_FN u32 stored_from_real(Real x, i32 exponent) {
  return with_sign(x < 0, stored_from(real_mantissa(x) >> 8, real_exponent(x) + 8 - exponent));
}

SHARED_FN Real real_from_stored(u32 stored) {
  return real_from_parts((stored & kSignBit) != 0u, u64(stored_mantissa(stored)), stored_exponent(stored) - 31);
}

// `factor` must not be negative.
SHARED_FN u32 stored_multiply(u32 value, u32 factor) {
  u32 product = high_product((value << 8) | kSignBit, (factor << 8) | kSignBit);
  u32 carry = product >> 31;
  u32 size = value & ~kSignBit;
  i32 field = min(size, factor) == 0u ? 0 : i32((size >> 23) + (factor >> 23) + carry) - 127;
  return field <= 0 ? 0u : (value & kSignBit) | (u32(min(field, 240)) << 23) | ((product >> (7u + carry)) & 0x7fffffU);
}

// Neither may be negative.
SHARED_FN u32 stored_add(u32 a, u32 b) {
  i32 exponent = stored_exponent(max(a, b));
  u32 smaller = (stored_mantissa(min(a, b)) >> 9) >> min(31, exponent - stored_exponent(min(a, b)));
  return stored_from((stored_mantissa(max(a, b)) >> 9) + smaller, exponent - 22);
}

// For a positive value; relative error below 2^-21.
SHARED_FN u32 stored_reciprocal(u32 value) {
  return stored_from(reciprocal(stored_mantissa(value)) >> 7, -24 - stored_exponent(value));
}

SHARED_FN GradientPair make_pair_of(u32 gradient, u32 hessian) {
  GradientPair pair;
  pair.gradient = gradient;
  pair.hessian = hessian;
  return pair;
}

SHARED_FN GradientPair weighted(GradientPair pair, u32 weight) {
  return make_pair_of(stored_multiply(pair.gradient, weight), stored_multiply(pair.hessian, weight));
}

// The greater magnitudes of the two. A row out of the bag counts for nothing.
SHARED_FN GradientPair widened(GradientPair largest, GradientPair pair) {
  u32 mask = pair.hessian == kOutOfBag ? 0u : ~kSignBit;
  return make_pair_of(max(largest.gradient, pair.gradient & mask), max(largest.hessian, pair.hessian & mask));
}

SHARED_END

#endif
