// The keys whose percentiles are wanted: residuals for the leaves, or importances for GOSS. One invocation per row.
// Twins: leaf_percentiles in engine/backend/cpu/scorer.cpp, find_importances in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/selection.h"

PARAMS(KeyParams);

void main() {
  u32 row = own_index();
  if (row >= params.row_count) return;
  u32 key = 0u;
  if (params.labels != 0UL) {
    key = residual_key(pair_at(params.gradients, row),
                       ConstI64s(params.labels).at[row] - ConstI64s(params.scores).at[row]);
  } else {
    for (u32 output_number = 0u; output_number < params.output_count; ++output_number) {
      key = goss_importance(key, pair_at(params.gradients, output_number * params.row_count + row));
    }
  }
  U32s(params.keys).at[row] = key;
}
