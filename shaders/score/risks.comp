// Cox's two passes, with one invocation per row. Stage 0 adds each row's risk to its period's sum; stage 1 has the
// periods' hazards in the place of those sums, and writes the gradients.
// Twins: sum_risks and cox_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

void main() {
  ObjectiveRules rules = RulesAt(params.rules).at[0];
  u32 row = min(own_index(), params.row_count - 1u);
  bool has_row = own_index() < params.row_count;
  i64 score = I64s(params.scores).at[row];
  i64 label = ConstI64s(params.labels).at[row];
  if (params.stage == 0u) {
    Real risk = relative_risk(rules, score);
    if (params.weights != 0UL) risk = real_multiply(risk, real_from_stored(ConstU32s(params.weights).at[row]));
    for (u32 limb = 0u; has_row && limb < kLimbCount; ++limb) {
      i64 part = limb_of(risk, kRiskShift, limb);
      if (part != 0) atomic_add_64(params.more + 8UL * (period_of(label) * kLimbCount + limb), part);
    }
    return;
  }
  clear_largest();
  Real hazard = ConstI64s(params.more).at[period_of(label)];
  if (has_row) note_largest(0u, emit(stored_pair(rules, cox_gradient(rules, score, label, hazard)), 0u, row, false));
  publish_largest(0u);
}
