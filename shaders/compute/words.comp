// Copies a few 32-bit words, or repeats one if there is no source.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

struct WordParams {
  u64 source;
  u64 target;
  u32 count;
  u32 word;
};

layout(local_size_x_id = 0) in;
PARAMS(WordParams);

void main() {
  u32 at = gl_GlobalInvocationID.x;
  if (at < params.count)
    U32s(params.target).at[at] = params.source != 0UL ? ConstU32s(params.source).at[at] : params.word;
}
