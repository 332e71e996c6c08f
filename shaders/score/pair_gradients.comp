// Turns each place's sums of pulls into its row's gradient, and clears them. One invocation per place.
// Twin: pair_gradients in engine/backend/cpu/score/ranking.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

void main() {
  QueryArrays queries = QueriesAt(params.more).at[0];
  u32 place = min(own_index(), params.row_count - 1u);
  u32 row = ConstU32s(queries.rows).at[place];
  Real scale = ConstI64s(queries.sums).at[ConstU32s(queries.of_row).at[place]];
  clear_largest();
  if (own_index() < params.row_count) {
    I64s gradients = I64s(queries.gradients);
    I64s hessians = I64s(queries.hessians);
    GradientPair pair =
        lambdarank_gradient(RulesAt(params.rules).at[0], scale, gradients.at[place], hessians.at[place]);
    gradients.at[place] = hessians.at[place] = i64(0);
    note_largest(0u, emit(pair, 0u, row, false));
  }
  publish_largest(0u);
}
