// Adds cox's loss to a metric's total. Stage 0 takes a block's rows, and leaves their risks' limbs as two Marks.
// sum_marks.comp then sums those from the latest time, and stage 1 takes the whole set's places. A workgroup has a
// tile. Twin: sum_cox in engine/backend/cpu/score/metrics.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/survival_losses.h"
#include "shaders/score/total.glsl"

PARAMS(CoxLossParams);

Real of_row(u32 row) {
  i64 score = ConstI64s(params.scores).at[row];
  Real risk = relative_risk(score);
  if (params.weights != 0UL) risk = real_multiply(risk, real_from_stored(ConstU32s(params.weights).at[row]));
  Uvec2s(params.low_marks).at[row] = uvec2(limb_of(risk, kRiskShift, 0u), limb_of(risk, kRiskShift, 1u));
  Uvec2s(params.high_marks).at[row] = uvec2(limb_of(risk, kRiskShift, 2u), limb_of(risk, kRiskShift, 3u));
  return own_event_term(score, ConstU32s(params.events).at[row]);
}

Real of_place(u32 place) {
  return at_risk_term(ConstI64s(params.events).at[place], ConstU64s(params.low.hits).at[place],
                      ConstU64s(params.low.misses).at[place], ConstU64s(params.high.hits).at[place],
                      ConstU64s(params.high.misses).at[place]);
}

void main() {
  [[dont_unroll]] for (u32 turn = 0u; turn < kRowsPerThread && tile_row(turn) < params.count; ++turn) {
    add_term(params.stage == 0u ? of_row(tile_row(turn)) : of_place(tile_row(turn)), kTypicalTermBit);
  }
  publish_total(params.total);
}
