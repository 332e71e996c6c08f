// Adds 64-bit source[count] to target[0].
// variants: SUBGROUPS+INT64_ATOMICS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"
#include "tests/compute/shaders/params.h"

layout(local_size_x = 64) in;
PARAMS(MapParams);

void main() {
  u32 i = gl_GlobalInvocationID.x;
  i64 value = i < params.count ? ConstI64s(params.source).at[i] : i64(0);
#ifdef SUBGROUPS
  value = subgroupAdd(value);
  if (!subgroupElect()) return;
#endif
  atomic_add_64(params.target, value);
}
