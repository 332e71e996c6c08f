// Copies memory, to measure the bandwidth that shaders can reach. One invocation per kVectors vectors of 16 bytes.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const u32 kVectors = 4u;

struct CopyParams {
  u64 source;
  u64 target;
};
PARAMS(CopyParams);

void main() {
  u32 first = gl_WorkGroupID.x * gl_WorkGroupSize.x * kVectors + gl_LocalInvocationID.x;
  [[unroll]] for (u32 i = 0u; i < kVectors; ++i) {
    u32 at = first + i * gl_WorkGroupSize.x;
    Uvec4s(params.target).at[at] = ConstUvec4s(params.source).at[at];
  }
}
