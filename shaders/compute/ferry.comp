// Copies a list of parcels. Workgroups take them in turn.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/compute/parcel.h"

layout(local_size_x = kFerryThreads) in;

struct FerryParams {
  u64 manifest;
};
PARAMS(FerryParams);

// These lie across the bus, so one invocation reads them, as vectors, for all.
shared uvec4 manifest;
shared uvec4 ends;
shared uvec4 sizes;

void copy_parcel(U32s source, U32s target, u32 word_count, bool clears) {
  u32 words[kFerryTurns];
  [[unroll]] for (u32 turn = 0u; turn < kFerryTurns; ++turn) {
    words[turn] = source.at[min(turn * kFerryThreads + gl_LocalInvocationID.x, word_count - 1u)];
  }
  [[unroll]] for (u32 turn = 0u; turn < kFerryTurns; ++turn) {
    u32 at = turn * kFerryThreads + gl_LocalInvocationID.x;
    if (at >= word_count) break;
    target.at[at] = words[turn];
    if (clears) source.at[at] = 0u;
  }
}

void main() {
  if (gl_LocalInvocationID.x == 0u) manifest = ConstUvec4s(params.manifest).at[0];
  barrier();  // the manifest, before all read it
  for (u32 parcel = gl_WorkGroupID.x; parcel < manifest.z; parcel += gl_NumWorkGroups.x) {
    if (gl_LocalInvocationID.x == 0u) {
      ends = ConstUvec4s(packUint2x32(manifest.xy)).at[2u * parcel];
      sizes = ConstUvec4s(packUint2x32(manifest.xy)).at[2u * parcel + 1u];
    }
    barrier();  // the parcel, before all read it
    copy_parcel(U32s(packUint2x32(ends.xy)), U32s(packUint2x32(ends.zw)), sizes.x, sizes.y != 0u);
    barrier();  // those reads, before the next parcel takes its place
  }
}
