// Weighted percentiles of 32-bit keys in many groups at once, found digit by digit from histograms.
// Only the histograms cross rows, and they add up over blocks, devices and ranks.
#ifndef SHADERS_COMMON_SELECTION_H
#define SHADERS_COMMON_SELECTION_H

#include "shaders/common/score.h"
#include "shaders/common/stored.h"

SHARED_BEGIN

// A row's weight is its low 26 bits, shifted left by the others. The weights of all rows add up to less than 2^63.
SHARED_CONST u32 kWeightMantissaBits = 26u;
SHARED_FN u64 selection_weight(u32 code) {
  return u64(code & ((1u << kWeightMantissaBits) - 1u)) << (code >> kWeightMantissaBits);
}

// One group's search.
struct Selection {
  u64 rank;    // the weight still to pass among the keys that begin with `prefix`
  u32 prefix;  // the digits found so far, in place; in the end the key
  u32 padding;
};
SHARED_SIZE(Selection, 16)

// The key of a row that takes no part, and the percentile of a group without rows.
SHARED_CONST u32 kNoKey = 0xffffffffU;

// Narrower digits keep the histograms of many groups small.
SHARED_FN u32 selection_digit_bits(u32 group_count) { return group_count <= 1024u ? 8u : 4u; }

// Whether `key` is still a candidate when the digit at bit `shift` is counted.
SHARED_FN bool is_candidate(u32 key, u32 prefix, u32 shift, u32 digit_bits) {
  return key != kNoKey && ((key ^ prefix) >> shift) >> digit_bits == 0u;
}

// Histograms are [group][digit].
SHARED_FN u32 counter_of(u32 group, u32 key, u32 shift, u32 digit_bits) {
  return (group << digit_bits) | ((key >> shift) & ((1u << digit_bits) - 1u));
}

// The least weight that makes up `share` (Q32) of `total`; at least 1.
SHARED_FN u64 percentile_rank(u64 total, u32 share) {
  u64 rank = wide_product(u32(total >> 32), share) + ((wide_product(u32(total), share) + 0xffffffffUL) >> 32);
  return max(rank, u64(1));
}

// Keys order as residuals do, and keep their 24 leading bits.
SHARED_FN u32 residual_key(GradientPair pair, i64 residual) {
  if (pair.hessian == kOutOfBag) return kNoKey;
  u32 size = stored_from_real(real_from(i64(magnitude(residual)), 0), 0);
  return residual < 0 ? kSignBit - size : kSignBit + size;
}

SHARED_FN i64 residual_of_key(u32 key) {
  if (key == kNoKey) return i64(0);
  i64 size = real_to_fixed(real_from_stored(key < kSignBit ? kSignBit - key : key - kSignBit), 0);
  return saturated(key < kSignBit ? -size : size);
}

SHARED_END

#endif
