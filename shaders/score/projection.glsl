// A row's projected gradient, which takes the place of its first output's. It needs emit.glsl.
// Twin: project_gradients in engine/backend/cpu/score/gradients.cpp
#include "shaders/common/projection.h"

CONST_ARRAY(ProjectionAt, ProjectionArrays, 8);

GradientPair first_pair;
i64 projected_gradient = i64(0);
i64 projected_hessian = i64(0);

void project(GradientPair pair, u32 output_number) {
  if (output_number == 0u) first_pair = pair;
  u32 factor = u32(ConstI64s(ProjectionAt(params.more).at[0].factors).at[output_number]);
  projected_gradient += projected_term(pair.gradient, factor);
  projected_hessian += hessian_term(pair.hessian);
}

// For the whole workgroup. Its largest magnitudes go after those of the outputs.
void store_projection(u32 row) {
  clear_largest();
  if (row < params.row_count) {
    Uvec2s(ProjectionAt(params.more).at[0].displaced).at[row] = uvec2(first_pair.gradient, first_pair.hessian);
    GradientPair pair = projected_pair(first_pair, projected_gradient, projected_hessian, params.output_count);
    note_largest(0u, store_pair(pair, 0u, row));
  }
  publish_largest(params.output_count);
}
