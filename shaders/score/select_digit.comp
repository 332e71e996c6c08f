// Finds the next digit of each group's percentile from its counters. One invocation per group.
// Twin: select_percentiles in engine/backend/cpu/score/percentiles.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/selection.h"

PARAMS(SelectParams);
ARRAY(Selections, Selection, 8);

void main() {
  u32 group = own_index();
  if (group >= params.count) return;
  ConstU64s counts = ConstU64s(params.counts + 8UL * (group << params.digit_bits));
  u32 last = (1u << params.digit_bits) - 1u;
  Selection selection = Selections(params.selections).at[group];
  if (params.shift + params.digit_bits == 32u) {
    u64 total = 0UL;
    for (u32 digit = 0u; digit <= last; ++digit) total += counts.at[digit];
    selection.rank = percentile_rank(total, params.share);
  }
  u32 digit = 0u;
  while (digit < last && counts.at[digit] < selection.rank) selection.rank -= counts.at[digit++];
  selection.prefix |= digit << params.shift;
  Selections(params.selections).at[group] = selection;
}
