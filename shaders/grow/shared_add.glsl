// Adds to shared memory by lanes that seldom meet at one address.
//
// NVIDIA's compiler guards every add whose result goes unused with a check for lanes that all share an address,
// which costs a quarter of a histogram's time. So the results are gathered, for a store that never happens.
#ifndef SHADERS_GROW_SHARED_ADD_GLSL
#define SHADERS_GROW_SHARED_ADD_GLSL

#include "shaders/grow/growth.glsl"

u32 gathered_results = 0u;

#define SHARED_ADD(target, value) gathered_results |= atomicAdd(target, value)

void keep_results() {
  if (params.growth == 0UL) U32s(params.leaves).at[0] = gathered_results;
}

#endif
