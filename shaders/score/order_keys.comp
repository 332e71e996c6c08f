// Gives each place its row's key for the next sort: its score's, or its query. One invocation per place.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/score.h"

PARAMS(OrderParams);

void main() {
  u32 place = own_index();
  if (place >= params.row_count) return;
  u32 row = params.has_rows != 0u ? U32s(params.rows).at[place] : place;
  U32s(params.rows).at[place] = row;
  U64s(params.keys).at[place] =
      params.scores != 0UL ? order_key(ConstI64s(params.scores).at[row]) : u64(ConstU32s(params.of_row).at[row]);
}
