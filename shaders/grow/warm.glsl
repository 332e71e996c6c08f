// Brings small tables into the cache ahead of their use.
//
// A wave on a small table is a chain of loads that each miss the first-level cache, at a third of a microsecond apiece.
// Neighbouring invocations touch every 32 bytes of a table at once, and all later reads of it hit.
#ifndef SHADERS_GROW_WARM_GLSL
#define SHADERS_GROW_WARM_GLSL

#include "shaders/grow/shared_add.glsl"

// Each value has its own variable, so that nothing waits for it before keep_warm.
u32 warmed[5];

void warm(u32 index, u64 address, u32 size_bytes) {
  u32 offset = 32u * gl_LocalInvocationID.x;
  warmed[index] = 0u;
  if (offset < min(size_bytes, 2048u)) warmed[index] = U32s(address).at[offset / 4u];
}

void warm_growth() { warm(0u, params.growth, kGrowthBytes); }

void warm_features() {
  warm(1u, params.features, 32u * GROWTH.rules.feature_count);
  warm(2u, params.columns, 8u * GROWTH.column_count);
}

// Ends a kernel that has warmed the first `count`: without a use, the loads would be dropped.
void keep_warm(u32 count) {
  [[unroll]] for (u32 i = 0u; i < count; ++i) gathered_results |= warmed[i];
  keep_results();
}

#endif
