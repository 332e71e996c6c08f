// Sums of Reals that do not depend on their order: 120-bit integers in four limbs that add without carries.
#ifndef SHADERS_COMMON_TOTAL_H
#define SHADERS_COMMON_TOTAL_H

#include "shaders/common/real.h"

SHARED_BEGIN

// A term puts less than 2^31 in each limb, so 2^32 terms cannot overflow one.
SHARED_CONST i32 kLimbBits = 30;
SHARED_CONST u64 kLimbMask = (1UL << kLimbBits) - 1UL;
SHARED_CONST u32 kLimbCount = 4u;
// The highest place for the last bit of a mantissa.
SHARED_CONST i32 kHighestTermBit = i32(kLimbCount) * kLimbBits - 32;
// Where a metric's typical term is put: 80 bits lie below it and 40 above.
SHARED_CONST i32 kTypicalTermBit = 80;

// Limb `limb` of x * 2^shift. Terms too large for the top limb count as less, but still as huge.
SHARED_FN i64 limb_of(Real x, i32 shift, u32 limb) {
  i32 lowest = min(real_exponent(x) + shift, kHighestTermBit) - i32(limb) * kLimbBits;
  u64 placed = (u64(real_mantissa(x)) << 32) >> u32(min(max(32 - lowest, 0), 63));
  i64 part = lowest <= -32 ? i64(0) : i64(placed & kLimbMask);
  return x < 0 ? -part : part;
}

SHARED_END

#endif
