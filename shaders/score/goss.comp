// Samples and amplifies the rows below GOSS's threshold, and finds the largest magnitudes. The grid is tiles by trees.
// Twin: sample_minor_rows in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/common/selection.h"
#include "shaders/score/emit.glsl"

CONST_ARRAY(GossAt, GossArrays, 8);
CONST_ARRAY(Selections, Selection, 8);

void main() {
  u32 output_number = gl_WorkGroupID.y;
  GossArrays goss = GossAt(params.more).at[0];
  u32 threshold = Selections(goss.threshold).at[0].prefix;
  Bag bag = InputsAt(params.inputs).at[0].minor_bag;
  clear_largest();
  GradientPair largest = make_pair_of(0u, 0u);
  [[unroll]] for (u32 turn = 0u; turn < kRowsPerThread; ++turn) {
    u32 row = tile_row(turn);
    if (row >= params.row_count) break;
    GradientPair pair = pair_at(params.gradients, output_number * params.row_count + row);
    if (ConstU32s(goss.importances).at[row] < threshold) pair = goss_minor(pair, bag, row_number(row), goss.amplifier);
    largest = widened(largest, store_pair(pair, output_number, row));
  }
  note_largest(0u, largest);
  publish_largest(output_number);
}
