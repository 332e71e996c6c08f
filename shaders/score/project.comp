// Puts each row's projected gradient in the place of its first output's, which it moves aside. One invocation per row.
// Twin: project_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/projection.h"
#include "shaders/score/emit.glsl"

CONST_ARRAY(ProjectionAt, ProjectionArrays, 8);

void main() {
  ProjectionArrays arrays = ProjectionAt(params.more).at[0];
  u32 row = own_index();
  clear_largest();
  if (row < params.row_count) {
    i64 gradients = i64(0);
    i64 hessians = i64(0);
    for (u32 output_number = 0u; output_number < params.output_count; ++output_number) {
      GradientPair pair = pair_at(params.gradients, output_number * params.row_count + row);
      gradients += projected_term(pair.gradient, u32(ConstI64s(arrays.factors).at[output_number]));
      hessians += hessian_term(pair.hessian);
    }
    GradientPair first = pair_at(params.gradients, row);
    Uvec2s(arrays.displaced).at[row] = uvec2(first.gradient, first.hessian);
    note_largest(0u, store_pair(projected_pair(first, gradients, hessians, params.output_count), 0u, row));
  }
  publish_largest(0u);
}
