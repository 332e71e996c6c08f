// Runs one slice of the TreeSHAP steps in each lane. One invocation per row (x) and lane (y).
// In:  codes, steps, slice_starts, factors.
// Out: the lane's credits, added to.
// Invariant: a slice starts and ends above the roots. All rows run the same steps, so no branch diverges.
// Twin: engine/predict/cpu/explainer.cpp
// variants: FLOAT64
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/predict/reals.glsl"
#include "shaders/predict/tables.h"

layout(local_size_x = kPredictThreads) in;
layout(constant_id = 2) const u32 kLevels = 16u;  // more than the depth of any tree
PARAMS(ExplainParams);

#include "shaders/predict/codes.glsl"

void main() {
  if (gl_GlobalInvocationID.x >= params.rows.row_count) return;
  cache_codes();
  u32 lane = gl_WorkGroupID.y;
  u32 first_credit = lane * params.rows.column_count * params.rows.row_count + gl_GlobalInvocationID.x;

  real4 product = real4(1);
  real4 sum = real4(0);  // of value * product, over the leaves seen so far below the current node
  // By the depth of each edge on the path: how the row stands to it, and the two values above it.
  u32 standings[kLevels];
  real4 products[kLevels];
  real4 sums[kLevels];
  standings[0] = kPasses;

  u32 end = ConstU32s(params.slice_starts).at[lane + 1u];
  for (u32 number = ConstU32s(params.slice_starts).at[lane]; number < end; ++number) {
    uvec4 words = ConstUvec4s(params.steps).at[number];
    ShapStep next = ShapStep(words.x, words.y, words.z, words.w);
    u32 kind = next.shape & 255u;
    u32 depth = (next.shape >> 16) & 255u;

    u32 standing = standings[kind == kStepClimb ? depth : next.shape >> 24];
    if (kind != kStepClimb) {
      bool follows = goes_right(next.test, next.column) == ((next.shape & 256u) != 0u);
      standing = standing != kPasses ? kLeftEarlier : follows ? kPasses : kLeavesHere;
    }
    u32 factors = (next.edge * kStandingCount + standing) * 2u;

    if (kind == kStepDescend) {
      standings[depth] = standing;
      products[depth] = product;
      sums[depth] = sum;
      product *= ConstReal4s(params.factors).at[factors];
      sum = real4(0);
    } else {
      real4 below;
      if (kind == kStepLeaf) {
        below = product * ConstReal4s(params.factors).at[factors];
        sum += below;
      } else {
        below = sum;
        sum += sums[depth];
        product = products[depth];
      }
      real credit = dot(below, ConstReal4s(params.factors).at[factors + 1u]);
      Reals(params.credits).at[first_credit + next.column * params.rows.row_count] += credit;
    }
  }
}
