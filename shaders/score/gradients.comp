// Completes a pending addition and writes the gradients of a pointwise objective. The grid is tiles by outputs.
// Twin: pointwise_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

layout(constant_id = 1) const u32 kObjective = 0u;
layout(constant_id = 2) const u32 kByClass = 0u;
layout(constant_id = 3) const u32 kByLabel = 0u;

GradientPair gradient_of(ObjectiveRules rules, i64 score, i64 label) {
#define RETURN_GRADIENT(number, name) \
  if (kObjective == number) return stored_pair(rules, name##_gradient(rules, score, label));
  POINTWISE_OBJECTIVES(RETURN_GRADIENT)
  return make_pair_of(0u, 0u);
}

void main() {
  u32 output_number = gl_WorkGroupID.y;
  ObjectiveRules rules = RulesAt(params.rules).at[output_number];
  bool adds = params.addition.values != 0UL;

  // Every load comes before the first store, so that they are all in flight at once.
  i64 scores[kRowsPerThread];
  i64 labels[kRowsPerThread];
  [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
    u32 row = min(tile_row(turn), params.row_count - 1u);
    scores[turn] = I64s(params.scores).at[output_number * params.row_count + row];
    labels[turn] = label_at(params.labels, params.byte_labels, kByLabel * output_number * params.row_count + row);
    if (adds)
      scores[turn] =
          saturated(scores[turn] + leaf_value(params.addition, output_number, output_number * params.row_count + row));
  }
  clear_largest();

  GradientPair largest = make_pair_of(0u, 0u);
  [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
    u32 row = tile_row(turn);
    if (row >= params.row_count) break;
    if (adds) I64s(params.scores).at[output_number * params.row_count + row] = scores[turn];
    i64 label = kByClass != 0u ? i64(u32(labels[turn]) == output_number) : labels[turn];
    largest = widened(largest, emit(gradient_of(rules, scores[turn], label), output_number, row, label != 0));
  }
  note_largest(0u, largest);
  publish_largest(output_number);
}
