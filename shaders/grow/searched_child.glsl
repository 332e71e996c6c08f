// What the two split searches share. A workgroup searches some features of one child of the wave.
#ifndef SHADERS_GROW_SEARCHED_CHILD_GLSL
#define SHADERS_GROW_SEARCHED_CHILD_GLSL

#include "shaders/grow/finalists.glsl"
#include "shaders/grow/warm.glsl"

// Loaded by one invocation, so that they take no registers.
shared TreeRules rules;
shared NodeState node;
shared u32 best_words[4];

WaveChild child;
u64 sibling_sums;  // 0 if the child was built from its rows; otherwise its own slot still holds its parent's sums

#ifdef STACKED
// Several runs' workgroups do not all fit the device at once, so those past the last child must come last.
u32 child_number() { return (GROUP.y * GROUP_COUNTS.x + GROUP.x) / GROUP_COUNTS.y; }
u32 part_number() { return (GROUP.y * GROUP_COUNTS.x + GROUP.x) % GROUP_COUNTS.y; }
#else
u32 child_number() { return GROUP.x; }
u32 part_number() { return GROUP.y; }
#endif

// False if the workgroup has nothing to do. `rules` and `node` may be read after the next barrier.
bool open_child() {
  warm(1u, params.features, 32u * GROWTH.rules.feature_count);
  warm(2u, GROWTH.feature_rules, 16u * GROWTH.rules.feature_count);
  warm(3u, GROWTH.search_order, 4u * (GROWTH.numeric_count + GROWTH.category_count));
  u32 child_count = WaveSizes(GROWTH.wave_sizes).at[params.step].search_groups.x;
  child = wave_children(params.step).at[child_number()];
  sibling_sums = wave_children(params.step).at[child_number() ^ 1u].sums;
  if (child_number() >= child_count || (child.flags & kChildSearched) == 0u) return false;
  if ((child.flags & kChildBuilt) != 0u) sibling_sums = 0UL;
  warm(4u, GROWTH.nodes + 128UL * child.node, 64u);
  if (gl_LocalInvocationID.x == kThreads - 1u) {
    rules = ConstTrees(GROWTH.trees).at[child.tree].rules;
    node = ConstNodes(GROWTH.nodes).at[child.node].state;
  }
  if (gl_LocalInvocationID.x < 4u) best_words[gl_LocalInvocationID.x] = 0u;
  return true;
}

void close_child() { keep_warm(5u); }

Cell load_cell(u32 index) {
  uvec4 own = Uvec4s(child.sums).at[index];
  uvec4 sibling = uvec4(0u);
  if (sibling_sums != 0UL) sibling = ConstUvec4s(sibling_sums).at[index];
  return cell_minus(cell_from(own), cell_from(sibling));
}

// Of this invocation's cells from `first` on, without a branch between the loads. None is past `last`.
#define LOAD_CELLS(cells, count, first, last)                                                                \
  {                                                                                                          \
    [[unroll]] for (u32 i = 0u; i < count; ++i) {                                                            \
      cells[i] = cell_from(Uvec4s(child.sums).at[min(first + gl_LocalInvocationID.x + i * kThreads, last)]); \
    }                                                                                                        \
    if (sibling_sums != 0UL) {                                                                               \
      [[unroll]] for (u32 i = 0u; i < count; ++i) {                                                          \
        u32 index = min(first + gl_LocalInvocationID.x + i * kThreads, last);                                \
        cells[i] = cell_minus(cells[i], cell_from(ConstUvec4s(sibling_sums).at[index]));                     \
      }                                                                                                      \
    }                                                                                                        \
  }

// Whether the child's cells must be stored, after their last load_cell, for its own children to subtract from.
bool keeps_cells() { return (sibling_sums != 0UL || child.sums != child.slot) && (child.flags & kChildMayGrow) != 0u; }

// Needs no barrier after open_child.
bool child_may_use(u32 feature) {
  TreeRules tree = ConstTrees(GROWTH.trees).at[child.tree].rules;
  NodeState state = ConstNodes(GROWTH.nodes).at[child.node].state;
  return (state.groups & FeatureRuleSets(GROWTH.feature_rules).at[feature].groups) != 0UL &&
         node_draws_feature(GROWTH.rules, tree, state.path, feature_place(GROWTH.rules, tree, feature));
}

// Enters the workgroup's best split as a finalist. It is found by is_better, a word at a time. All call it together,
// once.
void enter_best(Split split) {
  uvec4 words = uvec4(unpackUint2x32(u64(split.score - kNoScore) << 15).yx, ~split.feature, ~split.choice);
  bool leads = split.score != kNoScore;
  u32 rival_bits = 0u;
  [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
    if (leads) atomicMax(best_words[i], words[i]);
    barrier();  // every contender's word, before each compares its own
    leads = leads && best_words[i] == words[i];
    if (i == 0u && leads) rival_bits = announce_score(child_number(), split.score);
  }
  if (leads && rival_bits <= screen_bits(split.score)) enter_finalist(child_number(), split);
}

// Afterwards; kNone if there was no split.
u32 best_choice() { return ~best_words[3]; }

#endif
