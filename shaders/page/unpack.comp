// Spreads a packed page into rows of bytes. One invocation per tile (x) and word of a plane (y), which is four rows.
// In:  packed.
// Out: bins, fully overwritten.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/page/state.h"

layout(local_size_x = kPageThreads) in;
PARAMS(UnpackParams);

void main() {
  u32 word = gl_WorkGroupID.y * kPageThreads + gl_LocalInvocationID.x;
  if (word >= params.plane_words) return;
  u32 codes[kTileColumns];  // of four rows each
  [[unroll]] for (u32 column = 0u; column < kTileColumns; ++column) {
    u32 field = ConstU32s(params.fields).at[gl_WorkGroupID.x * kTileColumns + column];
    u32 bytes = ConstU32s(params.packed).at[field_plane(field) * params.plane_words + word];
    codes[column] = (bytes >> field_shift(field)) & (field_mask(field) * 0x01010101u);
  }
  [[unroll]] for (u32 part = 0u; part < 4u; ++part) {
    uvec4 tile = uvec4(0u);
    [[unroll]] for (u32 column = 0u; column < kTileColumns; ++column) {
      tile[column >> 2] |= ((codes[column] >> (8u * part)) & 255u) << (8u * (column & 3u));
    }
    u32 row = (word >> 5) * kRunRows + 32u * part + (word & 31u);
    if (row < params.row_count) Uvec4s(params.bins).at[row * (params.row_bytes >> 4) + gl_WorkGroupID.x] = tile;
  }
}
