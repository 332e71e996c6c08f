// Adds each row's risk to its period's sum. A workgroup takes kRiskRows.
// Twin: sum_risks in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"
// variants: INT64_ATOMICS

#include "shaders/common/objectives/cox.h"

PARAMS(GradientParams);

// Most rows may share a period, as those censored when a study ends do. So a workgroup sums in a small table, whose
// slots go to the periods that come first. A common period is all but sure to have one.
const u32 kSlots = 512u;
shared u32 owners[kSlots];  // 1 + the period
shared u32 lows[kSlots * kLimbCount];
shared u32 highs[kSlots * kLimbCount];

void add_to_period(u32 period, u32 limb, i64 part) {
  if (part != 0) atomic_add_64(params.more + 8UL * (period * kLimbCount + limb), part);
}

void main() {
  for (u32 word = THREAD; word < kSlots * kLimbCount; word += kScoreThreads) lows[word] = highs[word] = 0u;
  for (u32 slot = THREAD; slot < kSlots; slot += kScoreThreads) owners[slot] = 0u;
  barrier();  // the zeros, before the rows

  u32 first = group_number() * kRiskRows;
  for (u32 row = first + THREAD; row < min(first + kRiskRows, params.row_count); row += kScoreThreads) {
    Real risk = relative_risk(ConstI64s(params.scores).at[row]);
    if (params.weights != 0UL) risk = real_multiply(risk, real_from_stored(ConstU32s(params.weights).at[row]));
    u32 period = period_of(ConstI64s(params.labels).at[row]);
    u32 slot = period % kSlots;
    u32 owner = owners[slot];
    if (owner == 0u) owner = atomicCompSwap(owners[slot], 0u, period + 1u);
    [[unroll]] for (u32 limb = 0u; limb < kLimbCount; ++limb) {
      i64 part = limb_of(risk, kRiskShift, limb);
      if (owner == 0u || owner == period + 1u) {
        ADD_TO_SHARED(lows[slot * kLimbCount + limb], highs[slot * kLimbCount + limb], part);
      } else {
        add_to_period(period, limb, part);
      }
    }
  }
  barrier();  // the rows, before the table is read
  for (u32 word = THREAD; word < kSlots * kLimbCount; word += kScoreThreads)
    add_to_period(owners[word / kLimbCount] - 1u, word % kLimbCount, joined(lows[word], highs[word]));
}
