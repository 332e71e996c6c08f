// Adds the value of each row's linear leaf to its score. One invocation per row.
// Twin: add_leaf_value in engine/backend/cpu/score/linear.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/linear.glsl"

#include "shaders/common/score.h"

void main() {
  u32 row = own_index();
  if (row >= params.row_count) return;
  u32 words = value_words(params.width);
  ConstI64s value = ConstI64s(params.values + 8UL * leaf_of(row) * words);
  i64 sum = value.at[0];
  i32 least = 0;
  [[unroll]] for (u32 term = 0u; term < kMostTerms; ++term) {
    u32 word = kValueHeadWords + 2u * term;
    if (word >= words || u32(value.at[word]) == kNoTerm) continue;
    i32 code = code_at(u32(value.at[word]), row);
    sum += term_steps(code, value.at[word + 1u]);
    least = min(least, code);
  }
  I64s scores = I64s(params.scores);
  scores.at[row] = saturated(scores.at[row] + (least == kMissingCode ? value.at[1] : saturated(sum)));
}
