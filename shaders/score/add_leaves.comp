// Adds each row's leaf value to its score. The grid is tiles by trees.
// Twin: add_leaves in engine/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/score.h"

PARAMS(AddParams);

void main() {
  u32 tree = gl_WorkGroupID.y;
  I64s scores = I64s(params.scores);
  [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
    if (tile_row(turn) >= params.row_count) return;
    u32 index = tree * params.row_count + tile_row(turn);
    i64 value = leaf_value(params.addition, tree, index);
    scores.at[index] = params.starts == 0UL ? saturated(scores.at[index] + value)
                                            : next_mean(scores.at[index], ConstI64s(params.starts).at[index], value,
                                                        u32(InputsAt(params.inputs).at[0].mean_count));
  }
}
