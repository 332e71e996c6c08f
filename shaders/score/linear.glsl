// What the shaders of linear leaves share. Each dispatch has one output's arrays.
#include "shaders/score/score.glsl"

#include "shaders/common/linear.h"

PARAMS(LinearParams);

u32 leaf_of(u32 row) { return u32(ConstU16s(params.leaves).at[row]); }

i32 code_at(u32 feature, u32 row) { return ConstI32s(ConstU64s(params.codes).at[feature]).at[row]; }

u32 feature_of(u32 leaf, u32 term) {
  return term < params.width ? ConstU32s(params.terms).at[leaf * params.width + term] : kNoTerm;
}

// The row's codes for its leaf's terms, and 0 past the last. Returns whether it has them all.
bool load_codes(u32 leaf, u32 row, out i32 codes[kMostTerms]) {
  i32 least = 0;
  [[unroll]] for (u32 term = 0u; term < kMostTerms; ++term) {
    u32 feature = feature_of(leaf, term);
    codes[term] = feature == kNoTerm ? 0 : code_at(feature, row);
    least = min(least, codes[term]);
  }
  return least != kMissingCode;
}
