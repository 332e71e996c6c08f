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
    for (u32 start = 0u; start < params.output_count; start += kLoadedOutputs) {
      GradientPair pairs[kLoadedOutputs];
      [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) pairs[slot] =
          pair_at(params.gradients, min(start + slot, params.output_count - 1u) * params.row_count + row);
      [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) {
        if (start + slot >= params.output_count) break;
        gradients += projected_term(pairs[slot].gradient, u32(ConstI64s(arrays.factors).at[start + slot]));
        hessians += hessian_term(pairs[slot].hessian);
      }
    }
    GradientPair first = pair_at(params.gradients, row);
    Uvec2s(arrays.displaced).at[row] = uvec2(first.gradient, first.hessian);
    note_largest(0u, store_pair(projected_pair(first, gradients, hessians, params.output_count), 0u, row));
  }
  publish_largest(0u);
}
