// Widens each leaf's box to cover its rows. A workgroup takes `workgroup_rows`.
// Twin: widen_box in engine/backend/cpu/score/linear.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/linear.glsl"

// The words of large trees that find no place here go straight to device memory.
const u32 kPlaces = 7168u;
shared u32 own_words[kPlaces];

// After its first few rows a box seldom grows, so most calls only read.
void raise_in_memory(u32 word, u32 value) {
  if (value > U32s(params.boxes).at[word]) atomicMax(U32s(params.boxes).at[word], value);
}

void raise(u32 word, u32 value) {
  if (word >= kPlaces) {
    raise_in_memory(word, value);
  } else if (value > own_words[word]) {
    atomicMax(own_words[word], value);
  }
}

void main() {
  u32 words = box_words(params.width);
  u32 held = min(params.max_leaves * words, kPlaces);
  for (u32 word = THREAD; word < held; word += kScoreThreads) own_words[word] = 0u;
  barrier();  // the zeros, before the rows

  u32 first = group_number() * params.workgroup_rows;
  for (u32 row = first + THREAD; row < min(first + params.workgroup_rows, params.row_count); row += kScoreThreads) {
    u32 leaf = leaf_of(row);
    GradientPair pair = pair_at(params.gradients, row);
    i32 codes[kMostTerms];
    if (!load_codes(leaf, row, codes) || pair.hessian == kOutOfBag) continue;
    u32 box = leaf * words;
    if (box < kPlaces) {
      atomicAdd(own_words[box], 1u);
    } else {
      atomicAdd(U32s(params.boxes).at[box], 1u);
    }
    raise(box + 1u, pair.gradient & ~kSignBit);
    raise(box + 2u, pair.hessian);
    [[unroll]] for (u32 term = 0u; term < kMostTerms; ++term) {
      if (feature_of(leaf, term) == kNoTerm) break;
      raise(box + kBoxHeadWords + 2u * term, box_key(codes[term]));
      raise(box + kBoxHeadWords + 2u * term + 1u, box_key(-codes[term]));
    }
  }
  barrier();  // the rows, before the words are read
  for (u32 word = THREAD; word < held; word += kScoreThreads) {
    if (word % words != 0u) {
      raise_in_memory(word, own_words[word]);
    } else if (own_words[word] != 0u) {
      atomicAdd(U32s(params.boxes).at[word], own_words[word]);
    }
  }
}
