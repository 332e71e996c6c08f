// The arithmetic of linear leaves. A leaf has up to `width` *terms*, each a numeric feature on its path.
//
// A feature's value is kept as a *code*: the bits of a float32 without its sign, negated if the value is negative, so
// that codes order as integers. One pass finds each leaf's *box*, the range of its rows' codes. A second scales each
// row to that box, as z[1..] within +-2^15 beside z[0] = 2^15, and sums the normal equations as one matrix product:
//
//   (hessian * z[0], .., hessian * z[width], gradient)' * (z[0], .., z[width])
#ifndef SHADERS_COMMON_LINEAR_H
#define SHADERS_COMMON_LINEAR_H

#include "shaders/common/stored.h"

SHARED_BEGIN

SHARED_CONST u32 kMostTerms = 12u;
SHARED_CONST u32 kNoTerm = 0xffffffffU;  // in place of a feature, after a leaf's last
SHARED_CONST i32 kMissingCode = i32(kSignBit);

// A box is words that start at 0. It covers the leaf's rows that are in the bag and have all its features:
//   | their count | largest gradient | largest hessian | box_key(highest code) | box_key(-lowest code) | next term ..
SHARED_CONST u32 kBoxHeadWords = 3u;
SHARED_FN u32 box_words(u32 width) { return kBoxHeadWords + 2u * width; }
SHARED_FN u32 box_key(i32 code) { return u32(code) ^ kSignBit; }
SHARED_FN i32 code_of_key(u32 key) { return i32(key ^ kSignBit); }

SHARED_FN u32 stored_of_code(i32 code) { return code < 0 ? (0u - u32(code)) | kSignBit : u32(code); }

// `stored` in the steps that give `largest`, which is no smaller, `bits` bits: 2^(stored_exponent(largest) + 1 - bits).
SHARED_FN i32 aligned_to(u32 stored, u32 largest, u32 bits) {
  u32 gap = u32(stored_exponent(largest) - stored_exponent(stored));
  i32 size = i32((stored_mantissa(stored) >> (32u - bits)) >> min(gap, 31u));
  return (stored & kSignBit) != 0u ? -size : size;
}

SHARED_CONST u32 kCodeBits = 29u;
SHARED_CONST i32 kTermBits = 15;
SHARED_CONST i32 kTermOne = 1 << kTermBits;

// z = (aligned_to(code, largest, kCodeBits) - middle) / 2^dropped, rounded.
struct TermScale {
  u32 largest;
  i32 middle;
  i32 dropped;  // negative if the box is too narrow for its codes to show a trend; z is then 0
};

SHARED_FN TermScale term_scale(u32 high_key, u32 low_key) {
  u32 high = stored_of_code(code_of_key(high_key));
  u32 low = stored_of_code(code_of_key(low_key)) ^ kSignBit;
  TermScale scale;
  scale.largest = max(high & ~kSignBit, low & ~kSignBit);
  i32 least = aligned_to(low, scale.largest, kCodeBits);
  i32 span = aligned_to(high, scale.largest, kCodeBits) - least;
  scale.middle = least + (span >> 1);
  scale.dropped = top_bit(u32(span)) - kTermBits;
  return scale;
}

SHARED_FN i32 scaled_term(i32 code, TermScale scale) {
  i32 dropped = max(scale.dropped, 0);
  i32 offset = aligned_to(stored_of_code(code), scale.largest, kCodeBits) - scale.middle;
  return scale.dropped < 0 ? 0 : (offset + ((1 << dropped) >> 1)) >> dropped;
}

// For aligned_to: as many bits of gradients and hessians as keep a leaf's sums below 2^62.
SHARED_FN u32 pair_bits(u32 row_count) { return u32(min(30, 61 - kTermBits - top_bit(row_count))); }

SHARED_FN i32 weighted_term(i32 hessian, i32 z) {
  return i32((i64(hessian) * i64(z) + i64(kTermOne >> 1)) >> kTermBits);
}

// What a leaf adds to scores is a list of i64, in steps and Reals of steps per code:
//   | the constant | the value for a row that lacks a feature | feature | slope | next term ..
SHARED_CONST u32 kValueHeadWords = 2u;
SHARED_FN u32 value_words(u32 width) { return kValueHeadWords + 2u * width; }
// A constant and all terms, of which none reaches 2^58, add up without overflow.
SHARED_CONST i64 kConstantLimit = i64(1) << 60;

// code * slope, cut toward zero, so that negating a slope takes back exactly what it added.
SHARED_FN i64 term_steps(i32 code, Real slope) {
  u32 stored = stored_of_code(code);
  u64 product = wide_product(stored_mantissa(stored), real_mantissa(slope)) >> 6;
  i64 size = i64(product >> u64(u32(min(max(25 - stored_exponent(stored) - real_exponent(slope), 0), 63))));
  return (code < 0) != (slope < 0) ? -size : size;
}

SHARED_END

#endif
