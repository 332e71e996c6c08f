// Adds every lane's credits to the first lane's. One invocation per credit of that lane.
// variants: FLOAT64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/predict/reals.glsl"
#include "shaders/predict/tables.h"

layout(local_size_x = kPredictThreads) in;
PARAMS(MergeParams);

void main() {
  u32 place = gl_GlobalInvocationID.x;
  if (place >= params.count) return;
  real total = real(0);
  [[unroll]] for (u32 lane = 0u; lane < kShapLanes; ++lane) {
    total += Reals(params.credits).at[lane * params.count + place];
  }
  Reals(params.credits).at[place] = total;
}
