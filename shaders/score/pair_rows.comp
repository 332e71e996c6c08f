// LambdaRank's work for each place: before pairs.comp, gathers what it reads; after it, turns its sums into gradients.
// Twin: pair_gradients in engine/cpu/score/ranking.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

void main() {
  ObjectiveRules rules = RulesAt(params.rules).at[0];
  QueryArrays queries = QueriesAt(params.more).at[0];
  clear_largest();
  u32 place = own_index();
  if (place < params.row_count) {
    ConstU64s keys = ConstU64s(queries.keys);
    u32 query = ConstU32s(queries.of_row).at[place];
    u32 row = ConstU32s(queries.rows).at[place];
    u64 best_key = keys.at[ConstU32s(queries.starts).at[query]];
    if (params.stage == kBeforePairs) {
      Uvec2s(queries.ranked).at[place] =
          uvec2(ConstU32s(queries.grades).at[row], halvings(rules, keys.at[place] - best_key));
      I64s(queries.gradients).at[place] = i64(0);
      I64s(queries.hessians).at[place] = i64(0);
    } else {
      bool all_tied = keys.at[ConstU32s(queries.starts).at[query + 1u] - 1u] == best_key;
      Real scale = pull_scale(rules, all_tied, I64s(queries.sums).at[query]);
      GradientPair pair =
          lambdarank_gradient(rules, scale, I64s(queries.gradients).at[place], I64s(queries.hessians).at[place]);
      note_largest(0u, emit(pair, 0u, row, false));
    }
  }
  publish_largest(0u);
}
