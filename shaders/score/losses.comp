// Adds each row's weighted loss to a metric's total. One workgroup per tile.
// Twin: sum_losses in engine/backend/cpu/score/metrics.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/survival_losses.h"
#include "shaders/score/total.glsl"

PARAMS(LossParams);
layout(constant_id = 0) const u32 kMetric = 0u;

i64 score_at(u32 output_number, u32 row) { return ConstI64s(params.scores).at[output_number * params.row_count + row]; }

Real class_loss(u32 row, u32 own_class) {
  u32 best_class = 0u;
  i64 best = score_at(0u, row);
  for (u32 output_number = 1u; output_number < params.output_count; ++output_number) {
    if (score_at(output_number, row) > best) best_class = output_number;
    best = max(best, score_at(output_number, row));
  }
  if (kMetric == kMetricMultiError) return best_class == own_class ? i64(0) : kRealOne;
  i64 odds = i64(0);
  for (u32 output_number = 0u; output_number < params.output_count; ++output_number)
    odds += class_odds(params.rules, score_at(output_number, row), best);
  return multi_logloss(params.rules, score_at(own_class, row), best, odds);
}

Real loss_of(u32 row, i64 label) {
  if (kMetric == kMetricAft) return aft_loss(params.rules, score_at(0u, row), label);
  if (kMetric >= kMetricMultiLogloss) return class_loss(row, u32(label));
  return row_loss(kMetric, params.rules, score_at(0u, row), label);
}

void main() {
  [[dont_unroll]] for (u32 turn = 0u; turn < kRowsPerThread && tile_row(turn) < params.row_count; ++turn) {
    u32 row = tile_row(turn);
    Real loss = loss_of(row, label_at(params.labels, params.byte_labels, row));
    if (params.weights != 0UL) loss = real_multiply(loss, real_from_stored(ConstU32s(params.weights).at[row]));
    add_term(loss, params.rules.shift);
  }
  publish_total(params.total);
}
