// Writes cox's gradients from the periods' hazards. One invocation per row.
// Twin: cox_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

void main() {
  u32 row = own_index();
  clear_largest();
  if (row < params.row_count) {
    i64 label = ConstI64s(params.labels).at[row];
    Real risk = relative_risk(I64s(params.scores).at[row]);
    RealPair pair = cox_gradient(risk, label, ConstI64s(params.more).at[period_of(label)]);
    note_largest(0u, emit(stored_pair(RulesAt(params.rules).at[0], pair), 0u, row, false));
  }
  publish_largest(0u);
}
