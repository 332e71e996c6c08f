// Works out what the wave's searched children inherit, while their rows are summed. One invocation per child.
// In:  this wave's children, and their parents' nodes.
// Out: their nodes and ChildFacts.
// variants: STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/warm.glsl"

void main() {
  warm_growth();
  u32 number = GROUP.x * kThreads + gl_LocalInvocationID.x;
  if (number >= WaveSizes(GROWTH.wave_sizes).at[params.step].search_groups.x) return;
  WaveChild child = wave_children(params.step).at[number];
  if ((child.flags & kChildSearched) == 0u) return;
  TreeRules rules = ConstTrees(GROWTH.trees).at[child.tree].rules;
  u32 side = number % 2u;
  u32 origin = kNone;
  u32 first_position = 0u;
  NodeState state;
  if (child.parent == kNone) {
    state = root_state(rules, ConstTrees(GROWTH.trees).at[child.tree].total);
  } else {
    GrowthNode parent = Nodes(GROWTH.nodes).at[child.parent];
    i64 l2 = feature_l2(GROWTH.rules, rules, FeatureLayouts(params.features).at[child.feature]);
    state = child_state(rules, parent.state, parent.left, l2, FeatureRuleSets(GROWTH.feature_rules).at[child.feature],
                        side);
    origin = side == 0u ? parent.origin : child.parent;
    first_position = parent.position + 1u;
  }
  Nodes(GROWTH.nodes).at[child.node] =
      GrowthNode(state, empty_cell(), i64(0), child.slot, 0u, 0u, child.parent, side, origin, 0u, 0UL);
  FactSheets(GROWTH.child_facts).at[number] =
      ChildFacts(own_score(rules, state), state.path, split_priority(GROWTH.rules, state, i64(0)),
                 count_of(state.total), first_position);
  keep_warm(1u);
}
