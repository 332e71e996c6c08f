// Brings small tables into the cache ahead of their use.
//
// A wave on a small table is a chain of loads that each miss the first-level cache, at a third of a microsecond apiece.
// Neighbouring invocations touch every 32 bytes of a table at once, and all later reads of it hit.
#ifndef SHADERS_GROW_WARM_GLSL
#define SHADERS_GROW_WARM_GLSL

#include "shaders/grow/shared_add.glsl"

// Each value has its own variable, so that nothing waits for it before keep_warm.
u32 warmed[7];

void warm(u32 index, u64 address, u32 size_bytes) {
  u32 offset = 32u * gl_LocalInvocationID.x;
  warmed[index] = 0u;
  if (offset < min(size_bytes, 4096u)) warmed[index] = U32s(address).at[offset / 4u];
}

void warm_growth() {
  warmed[6] = 0u;
#ifdef STACKED
  warm(6u, PARAMS_ADDRESS, 128u);
#endif
  warm(0u, params.growth, kGrowthBytes);
}

void warm_features() {
  warm(1u, params.features, 32u * GROWTH.rules.feature_count);
  warm(2u, params.columns, 8u * GROWTH.column_count);
}

// Only a small table's are worth it.
void warm_wave() {
  u32 trees = GROWTH.tray_count != 0u ? GROWTH.tree_count : 0u;
  warm(3u, u64(wave_children(params.step)), 128u * trees * GROWTH.wave_size);
  warm(4u, range_address(params.block, 0u), 8u * trees * GROWTH.node_capacity);
}

// Ends a kernel that has warmed the first `count`: without a use, the loads would be dropped.
void keep_warm(u32 count) {
  [[unroll]] for (u32 i = 0u; i < count; ++i) gathered_results |= warmed[i];
  gathered_results |= warmed[6];
  keep_results();
}

#endif
