// XE-NDCG. One invocation per row. Each stage but the last adds to the query's ListSums, which start at zero.
// Twin: list_gradients in engine/backend/cpu/score/ranking.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

ARRAY(ListSumsAt, ListSums, 8);

void run_stage(QueryArrays queries, u32 row) {
  u32 query = ConstU32s(queries.of_row).at[row];
  if (ConstU32s(queries.starts).at[query + 1u] - ConstU32s(queries.starts).at[query] == 1u) {
    if (params.stage == kListStages - 1u) emit(make_pair_of(0u, 0u), 0u, row, false);
    return;
  }
  u64 address = queries.sums + u64(kListSumsBytes) * query;
  i64 score = ConstI64s(params.scores).at[row];
  if (params.stage == 0u) {
    atomicMax(U32s(address).at[0], score_ceiling(score));
    return;
  }
  // Fields that this stage is still adding to are read here, but not used.
  ListSums sums = ListSumsAt(address).at[0];
  i64 odds = list_odds(RulesAt(params.rules).at[0], score, sums);
  i64 gain = list_gain(ConstU32s(queries.grades).at[row], InputsAt(params.inputs).at[0].draw_key, row_number(row));
  if (params.stage == 1u) {
    atomic_add_64(address + 8u, odds);
    atomic_add_64(address + 16u, gain);
    return;
  }
  ListRow own = list_row(odds, gain, sums);
  i64 first = list_first(own);
  if (params.stage == 2u) {
    atomic_add_64(address + 24u, first);
    return;
  }
  i64 second = list_second(own, sums.first - first);
  if (params.stage == 3u) {
    atomic_add_64(address + 32u, second);
    return;
  }
  note_largest(0u, emit(rank_xendcg_gradient(own, (sums.first - first) + (sums.second - second)), 0u, row, false));
}

void main() {
  clear_largest();
  if (own_index() < params.row_count) run_stage(QueriesAt(params.more).at[0], own_index());
  publish_largest(0u);
}
