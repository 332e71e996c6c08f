// Sums a workgroup's terms and adds them to a metric's total, in the limbs of total.h.
#include "shaders/common/total.h"

// Invocations spread over this many copies of each limb.
const u32 kLimbCopies = 8u;
shared u32 limb_lows[kLimbCount * kLimbCopies];
shared u32 limb_highs[kLimbCount * kLimbCopies];
i64 own_limbs[kLimbCount] = {i64(0), i64(0), i64(0), i64(0)};

void add_term(Real term, i32 shift) {
  [[unroll]] for (u32 limb = 0u; limb < kLimbCount; ++limb) own_limbs[limb] += limb_of(term, shift, limb);
}

void publish_total(u64 total) {
  if (THREAD < kLimbCount * kLimbCopies) limb_lows[THREAD] = limb_highs[THREAD] = 0u;
  barrier();  // the zeros, before the additions
  [[unroll]] for (u32 limb = 0u; limb < kLimbCount; ++limb) {
    u32 slot = limb * kLimbCopies + THREAD % kLimbCopies;
    ADD_TO_SHARED(limb_lows[slot], limb_highs[slot], own_limbs[limb]);
  }
  barrier();  // the additions, before the sums below
  if (THREAD >= kLimbCount) return;
  i64 sum = i64(0);
  for (u32 slot = THREAD * kLimbCopies; slot < (THREAD + 1u) * kLimbCopies; ++slot)
    sum += joined(limb_lows[slot], limb_highs[slot]);
  atomic_add_64(total + 8u * THREAD, sum);
}
