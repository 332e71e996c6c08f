// Copies a block's bins column by column, for the partition. One invocation per 4 rows (x) and tile (y).
// In:  bins.
// Out: column_bins, fully overwritten.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/growth.glsl"

void main() {
  u32 quad = gl_GlobalInvocationID.x;
  u32 quad_count = (params.row_count + 3u) >> 2;
  if (quad >= quad_count) return;
  uvec4 rows[4];
  [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
    u32 row = min(4u * quad + i, params.row_count - 1u);
    rows[i] = ConstUvec4s(params.bins).at[row * (params.row_bytes >> 4) + gl_WorkGroupID.y];
  }
  [[unroll]] for (u32 offset = 0u; offset < kTileColumns; ++offset) {
    u32 column = gl_WorkGroupID.y * kTileColumns + offset;
    u32 word = 0u;
    [[unroll]] for (u32 i = 0u; i < 4u; ++i) word |= ((rows[i][offset >> 2] >> (8u * (offset & 3u))) & 255u)
                                                     << (8u * i);
    if (column < GROWTH.column_count) U32s(params.column_bins + 4UL * column * quad_count).at[quad] = word;
  }
}
