// Writes the two matrices whose product is the leaves' normal equations, for the rows from `first_row` on. A row that
// takes no part is zeros. One invocation per row.
// Twin: add_products in engine/backend/cpu/score/linear.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/linear.glsl"

// Rows wait here, so that neighbouring invocations store to neighbouring addresses.
shared i32 left[kScoreThreads * (kMostTerms + 2u)];
shared i32 right[kScoreThreads * (kMostTerms + 1u)];

void make_row(u32 row) {
  u32 leaf = leaf_of(row);
  GradientPair pair = pair_at(params.gradients, row);
  i32 codes[kMostTerms];
  bool counts = load_codes(leaf, row, codes) && pair.hessian != kOutOfBag;
  ConstU32s box = ConstU32s(params.boxes + 4UL * leaf * box_words(params.width));
  u32 bits = pair_bits(box.at[0]);
  i32 hessian = counts ? aligned_to(pair.hessian, box.at[2], bits) : 0;
  u32 at_left = THREAD * (params.width + 2u);
  u32 at_right = THREAD * (params.width + 1u);
  left[at_left] = hessian;
  right[at_right] = kTermOne;
  [[unroll]] for (u32 term = 0u; term < kMostTerms; ++term) {
    if (term >= params.width) break;
    i32 z = 0;
    if (counts && feature_of(leaf, term) != kNoTerm) {
      u32 word = kBoxHeadWords + 2u * term;
      z = scaled_term(codes[term], term_scale(box.at[word], box.at[word + 1u]));
    }
    left[at_left + 1u + term] = weighted_term(hessian, z);
    right[at_right + 1u + term] = z;
  }
  left[at_left + params.width + 1u] = counts ? aligned_to(pair.gradient, box.at[1], bits) : 0;
}

void main() {
  u32 first = group_number() * kScoreThreads;
  u32 count = min(kScoreThreads, params.row_count - min(first, params.row_count));
  if (THREAD < count) make_row(params.first_row + first + THREAD);
  barrier();  // the rows, before they are stored
  for (u32 place = THREAD; place < count * (params.width + 2u); place += kScoreThreads)
    I32s(params.left).at[first * (params.width + 2u) + place] = left[place];
  for (u32 place = THREAD; place < count * (params.width + 1u); place += kScoreThreads)
    I32s(params.right).at[first * (params.width + 1u) + place] = right[place];
}
