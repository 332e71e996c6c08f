// Adds each row's leaf value to its score. One invocation per row and output.
// Twin: add_leaves in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/score.h"

PARAMS(AddParams);

void main() {
  if (own_index() >= params.row_count) return;
  u32 output_number = gl_WorkGroupID.y;
  u32 index = output_number * params.row_count + own_index();
  I64s scores = I64s(params.scores);
  i64 score = scores.at[index];
  i64 value = leaf_value(params.addition, output_number, index);
  if (params.starts == 0UL) {
    scores.at[index] = saturated(score + value);
  } else {
    u32 count = u32(InputsAt(params.inputs).at[0].mean_count);
    scores.at[index] = next_mean(score, ConstI64s(params.starts).at[index], value, count);
  }
}
