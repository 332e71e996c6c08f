// Projects the gradients of a pointwise objective for a shared tree. One invocation per row.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

#include "shaders/score/projection.glsl"

void main() {
  u32 row = own_index();
  for (u32 first = 0u; first < params.output_count && row < params.row_count; first += kLoadedOutputs) {
    GradientPair pairs[kLoadedOutputs];
    [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) pairs[slot] =
        pair_at(params.gradients, min(first + slot, params.output_count - 1u) * params.row_count + row);
    [[unroll]] for (u32 slot = 0u; slot < kLoadedOutputs; ++slot) {
      if (first + slot < params.output_count) project(pairs[slot], first + slot);
    }
  }
  store_projection(row);
}
