// Never run: it shows that the scan for forbidden instructions finds them.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"
#include "tests/compute/shaders/params.h"

layout(local_size_x = 1) in;
PARAMS(MapParams);

void main() { U32s(params.target).at[0] = u32(exp(float(params.count)) / float(params.addend)); }
