// target[i] = source[i] * kFactor + addend.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"
#include "tests/compute/shaders/params.h"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const u32 kFactor = 1u;
PARAMS(MapParams);

void main() {
  u32 i = gl_GlobalInvocationID.x;
  if (i < params.count) U32s(params.target).at[i] = U32s(params.source).at[i] * kFactor + params.addend;
}
