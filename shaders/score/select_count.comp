// Adds each candidate row's weight to its group's counter for the key's next digit. A workgroup takes kSelectRows.
// Twin: count_digits in engine/backend/cpu/score/percentiles.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/layout.h"
#include "shaders/common/selection.h"

PARAMS(SelectParams);
CONST_ARRAY(Selections, Selection, 8);

// All the counters would not fit in shared memory, but the busy ones are few. The first to hash to a slot keeps it.
const u32 kSlotBits = 10u;
shared u32 owners[1u << kSlotBits];
shared u32 lows[1u << kSlotBits];
shared u32 highs[1u << kSlotBits];

void count_row(u32 row) {
  u32 key = ConstU32s(params.keys).at[row];
  u32 group = params.groups != 0UL ? u32(ConstU16s(params.groups).at[row]) : 0u;
  if (!is_candidate(key, Selections(params.selections).at[group].prefix, params.shift, params.digit_bits)) return;
  i64 weight = i64(params.weights != 0UL ? selection_weight(ConstU32s(params.weights).at[row]) : 1UL);
  u32 counter = counter_of(group, key, params.shift, params.digit_bits);
  u32 slot = (counter * 0x9e3779b1U) >> (32u - kSlotBits);
  u32 owner = atomicCompSwap(owners[slot], kNone, counter);
  if (owner == kNone || owner == counter) {
    ADD_TO_SHARED(lows[slot], highs[slot], weight);
  } else {
    atomic_add_64(params.counts + 8UL * counter, weight);
  }
}

void main() {
  for (u32 slot = THREAD; slot < 1u << kSlotBits; slot += kScoreThreads) {
    owners[slot] = kNone;
    lows[slot] = highs[slot] = 0u;
  }
  barrier();  // the empty slots, before the counting
  u32 first = group_number() * kSelectRows;
  for (u32 row = first + THREAD; row < min(first + kSelectRows, params.count); row += kScoreThreads) count_row(row);
  barrier();  // the counting, before the slots are read
  for (u32 slot = THREAD; slot < 1u << kSlotBits; slot += kScoreThreads) {
    if (owners[slot] != kNone) atomic_add_64(params.counts + 8UL * owners[slot], joined(lows[slot], highs[slot]));
  }
}
