// Starts a round's trees, with the root as the only child of wave 0. One workgroup per tree.
// In:  largest; censuses, fine_totals and root_counts, which it clears for the next round.
// Out: the tree's state and free lists; wave 0; leaf_sums, cleared.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/warm.glsl"
#include "shaders/grow/wave_plan.glsl"

// The root takes the first node and the first slot, so both stacks hold the rest.
void fill_free_lists(u32 tree) {
  u32 first_node = tree * GROWTH.node_capacity;
  for (u32 i = from_top() + 1u; i < GROWTH.node_capacity; i += kThreads) {
    U32s(GROWTH.free_nodes).at[first_node + i - 1u] = first_node + GROWTH.node_capacity - i;
  }
  u32 first_slot = tree * GROWTH.slot_count;
  for (u32 i = from_top() + 1u; i < GROWTH.slot_count; i += kThreads) {
    U64s(GROWTH.free_slots).at[first_slot + i - 1u] = ConstU64s(GROWTH.slots).at[first_slot + GROWTH.slot_count - i];
  }
}

WaveChild start_tree(u32 tree, u32 root, out u32 row_count) {
  u32 number = round_number(tree);
  Census census = load_census(tree);
  TreeRules rules = tree_rules(GROWTH.rules, load_pair(params.largest, tree), number, tree);
  rules = refined(GROWTH.rules, rules, census);
  Cell total = rules.fine != 0u ? cell_from(Uvec4s(GROWTH.fine_totals).at[tree]) : census.total;
  Uvec4s(GROWTH.censuses).at[2u * tree] = uvec4(0u);
  Uvec4s(GROWTH.censuses).at[2u * tree + 1u] = uvec4(0u);
  Uvec4s(GROWTH.fine_totals).at[tree] = uvec4(0u);
  Real last_least_gain = Trees(GROWTH.trees).at[tree].last_least_gain;
  Trees(GROWTH.trees).at[tree] = TreeState(rules, total, last_least_gain, 0UL, 0UL, 0u, 0u, 0u, 0u,
                                           GROWTH.node_capacity - 1u, GROWTH.slot_count - 1u, 0u, 0u, number + 1u, 0u);
  WaveChild child = idle_child(tree, root);
  child.slot = ConstU64s(GROWTH.slots).at[tree * GROWTH.slot_count];
  row_count = count_of(total);
  child.flags = kChildBuilt | search_flags(0u, row_count);
  return child;
}

void main() {
  warm_growth();
  u32 tree = gl_WorkGroupID.x;
  u32 root = tree * GROWTH.node_capacity;
  WaveChild child = idle_child(tree, kNone);
  u32 row_count = 0u;
  open_plan();
  if (gl_LocalInvocationID.x == 0u) child = start_tree(tree, root, row_count);
  fill_free_lists(tree);
  for (u32 leaf = from_top(); leaf < GROWTH.rules.max_leaves; leaf += kThreads) {
    Uvec4s(GROWTH.leaf_sums + 16UL * tree * GROWTH.rules.max_leaves).at[leaf] = uvec4(0u);
  }
  for (u32 block = from_top(); block < GROWTH.block_count; block += kThreads) {
    u32 at = block * GROWTH.tree_count + tree;
    Uvec2s(range_address(block, root)).at[0] = uvec2(0u, U32s(GROWTH.root_counts).at[at]);
    U32s(GROWTH.root_counts).at[at] = 0u;
  }
  barrier();  // the opened plan, before the root is added
  plan_wave(0u, 2u, child, 0u, row_count);
  keep_warm(1u);
}
