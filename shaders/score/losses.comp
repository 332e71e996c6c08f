// Adds each row's weighted loss to a metric's total. A workgroup takes `workgroup_rows`.
// Twin: sum_losses in engine/backend/cpu/score/metrics.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/survival_losses.h"
#include "shaders/score/total.glsl"

PARAMS(LossParams);
layout(constant_id = 0) const u32 kMetric = 0u;

i64 score_at(u32 output_number, u32 row) { return ConstI64s(params.scores).at[output_number * params.row_count + row]; }

// Past the last class, that one's score again.
void load_scores(u32 first, u32 row, out i64 scores[kLoadedOutputs]) {
  [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) scores[slot] =
      score_at(min(first + slot, params.output_count - 1u), row);
}

Real class_loss(u32 row, u32 own_class) {
  i64 scores[kLoadedOutputs];
  u32 best_class = 0u;
  i64 best = score_at(0u, row);
  for (u32 first = 0u; first < params.output_count; first += kLoadedOutputs) {
    load_scores(first, row, scores);
    [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) {
      if (scores[slot] > best) best_class = first + slot;
      best = max(best, scores[slot]);
    }
  }
  if (kMetric == kMetricMultiError) return best_class == own_class ? i64(0) : kRealOne;
  i64 odds = i64(0);
  for (u32 first = 0u; first < params.output_count; first += kLoadedOutputs) {
    load_scores(first, row, scores);
    [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) {
      if (first + slot < params.output_count) odds += class_odds(params.rules, scores[slot], best);
    }
  }
  return multi_logloss(params.rules, score_at(own_class, row), best, odds);
}

Real loss_of(u32 row, i64 label) {
  if (kMetric == kMetricAft) return aft_loss(params.rules, score_at(0u, row), label);
  if (kMetric >= kMetricMultiLogloss) return class_loss(row, u32(label));
  return row_loss(kMetric, params.rules, score_at(0u, row), label);
}

void main() {
  u32 first = group_number() * params.workgroup_rows;
  u32 end = min(first + params.workgroup_rows, params.row_count);
  [[dont_unroll]] for (u32 row = first + THREAD; row < end; row += kScoreThreads) {
    Real loss = loss_of(row, label_at(params.labels, params.byte_labels, row));
    if (params.weights != 0UL) loss = real_multiply(loss, real_from_stored(ConstU32s(params.weights).at[row]));
    add_term(loss, params.rules.shift);
  }
  publish_total(params.total);
}
