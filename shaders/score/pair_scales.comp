// Turns each query's sum of pulls into its pull_scale, in place. One invocation per query.
// Twin: pair_gradients in engine/backend/cpu/score/ranking.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

void main() {
  QueryArrays queries = QueriesAt(params.more).at[0];
  u32 query = own_index();
  if (query >= queries.count) return;
  I64s sums = I64s(queries.sums);
  sums.at[query] = pull_scale(RulesAt(params.rules).at[0], all_tied(queries, query), sums.at[query]);
}
