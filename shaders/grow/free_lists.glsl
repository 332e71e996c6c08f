// A tree's stacks of unused nodes and histogram slots, while its selection runs. Releasing and taking must
// be an exchange_barrier apart.
#ifndef SHADERS_GROW_FREE_LISTS_GLSL
#define SHADERS_GROW_FREE_LISTS_GLSL

#include "shaders/grow/growth.glsl"

shared u32 free_node_count;
shared u32 free_slot_count;

CoherentU32s free_nodes() { return CoherentU32s(GROWTH.free_nodes + 4UL * GROUP.x * GROWTH.node_capacity); }
CoherentU64s free_slots() { return CoherentU64s(GROWTH.free_slots + 8UL * GROUP.x * GROWTH.slot_count); }

void release_node(u32 node) { free_nodes().at[atomicAdd(free_node_count, 1u)] = node; }

void release_slot(u32 node, u64 slot) {
  if (slot == 0UL) return;
  free_slots().at[atomicAdd(free_slot_count, 1u)] = slot;
  Nodes(GROWTH.nodes).at[node].slot = 0UL;
}

u32 take_node() { return free_nodes().at[atomicAdd(free_node_count, 0xffffffffU) - 1u]; }
u64 take_slot() { return free_slots().at[atomicAdd(free_slot_count, 0xffffffffU) - 1u]; }

#endif
