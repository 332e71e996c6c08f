// Orders short queries by counting, for each row, the rows that come before it. One invocation per row.
// Out: keys and rows, by place: highest score first, ties in row order.
// Twin: engine/backend/cpu/score/order.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/score.h"

PARAMS(OrderParams);

void main() {
  u32 row = own_index();
  if (row >= params.row_count) return;
  ConstI64s scores = ConstI64s(params.scores);
  u32 query = ConstU32s(params.of_row).at[row];
  u32 start = ConstU32s(params.starts).at[query];
  u32 end = ConstU32s(params.starts).at[query + 1u];
  i64 score = scores.at[row];
  u32 place = start;
  // Both loops start at an end of the query, so that neighbouring invocations read the same word.
  for (i32 other = i32(start); other < i32(row); ++other) place += scores.at[other] >= score ? 1u : 0u;
  for (i32 other = i32(end) - 1; other > i32(row); --other) place += scores.at[other] > score ? 1u : 0u;
  U64s(params.keys).at[place] = order_key(score);
  U32s(params.rows).at[place] = row;
}
