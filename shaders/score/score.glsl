// What every scoring shader shares.
#include "shaders/prelude.glsl"
#include "shaders/score/params.h"

layout(local_size_x = kScoreThreads) in;

CONST_ARRAY(InputsAt, RoundInputs, 8);

#define THREAD gl_LocalInvocationID.x

// Workgroups beyond x's limit fold into z, so a few may lie past the end.
u32 group_number() { return gl_WorkGroupID.z * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
u32 own_index() { return group_number() * kScoreThreads + THREAD; }
// This invocation's rows of a tile of kTileRows.
u32 tile_row(u32 turn) { return group_number() * kTileRows + turn * kScoreThreads + THREAD; }

i64 label_at(u64 labels, u32 byte_labels, u32 row) {
  return byte_labels != 0u ? i64(u32(ConstU8s(labels).at[row])) : ConstI64s(labels).at[row];
}

// `index` is output * row_count + row.
i64 leaf_value(Addition addition, u32 output_number, u32 index) {
  return ConstI64s(addition.values)
      .at[output_number * addition.leaf_stride +
          u32(ConstU16s(addition.leaves).at[index - output_number * addition.shared_rows])];
}

GradientPair pair_at(u64 gradients, u32 index) {
  uvec2 words = Uvec2s(gradients).at[index];
  return make_pair_of(words.x, words.y);
}

// A 64-bit sum in two shared words, which may be read only after a barrier.
#define ADD_TO_SHARED(low_word, high_word, value)                 \
  {                                                               \
    u32 low = u32(u64(value));                                    \
    u32 high = u32(u64(value) >> 32);                             \
    if (low != 0u && atomicAdd(low_word, low) > ~low) high += 1u; \
    if (high != 0u) atomicAdd(high_word, high);                   \
  }

i64 joined(u32 low, u32 high) { return i64((u64(high) << 32) | u64(low)); }
