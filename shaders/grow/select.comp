// Ends a wave: lines up the children's best splits, then plans the next wave or writes the finished tree.
// One workgroup per tree; a tree has at most one child per invocation.
// In:  this wave's children and finalists.
// Out: the lineup; the next wave, or the tree's branches.
//
// The tree is finished when no split in the lineup waits for its children to be searched. Whichever waiting
// splits a wave expands, the finished lineup is the same.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/finalists.glsl"
#include "shaders/grow/lineup.glsl"
#include "shaders/grow/route.glsl"
#include "shaders/grow/warm.glsl"
#include "shaders/grow/wave_plan.glsl"

const u64 kGainMask = (1UL << 48) - 1UL;

shared u32 chosen[kThreads / 2u];
shared u32 won_categories[kThreads];  // by child: the place of its split's feature among the categorical ones
shared bool any_waiting;
shared bool any_confident;

u32 tree;
TreeRules rules;
Real doubt_gain;

u64 node_bins_address(u32 node) { return GROWTH.node_bins + 4UL * node * GROWTH.category_words; }

void copy_bins(u64 source, u64 target, u32 vector) {
  CoherentUvec4s(target).at[vector] = CoherentUvec4s(source).at[vector];
}

void keep_won_bins(TreeState state) {
  u32 vectors = GROWTH.category_words / 4u;
  for (u32 i = from_top(); i < state.child_count * vectors; i += kThreads) {
    u32 category = won_categories[i / vectors];
    if (category == kNone) continue;
    u32 child = state.first_child + i / vectors;
    copy_bins(finalist_bins_address(child, category), node_bins_address(wave_children(params.step).at[child].node),
              i % vectors);
  }
}

// Stores the child's best split in its node. The result has priority 0 if there is none.
KnownSplit pick_split(u32 child_number, WaveChild child, NodeState state) {
  Split best = no_split();
  // A few at a time, so that their loads overlap.
  for (u32 first = 0u; first < child.finalist_count; first += 4u) {
    Split splits[4];
    [[unroll]] for (u32 i = 0u; i < 4u; ++i) splits[i] =
        load_finalist(child_number, min(first + i, child.finalist_count - 1u));
    [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
      if (is_better(splits[i], best)) best = splits[i];
    }
  }
  u32 category = GROWTH.category_count == 0u ? kNone : ConstU32s(GROWTH.category_index).at[best.feature];
  Real gain = split_gain(rules, state, best.score);
  if (gain == 0) return KnownSplit(0UL, child.node, 0u);

  Nodes nodes = Nodes(GROWTH.nodes);
  nodes.at[child.node].left = best.left;
  nodes.at[child.node].gain = gain;
  nodes.at[child.node].feature = best.feature;
  nodes.at[child.node].choice = best.choice;
  won_categories[gl_LocalInvocationID.x] = category;

  u32 rows = count_of(state.total);
  u32 larger_rows = max(count_of(best.left), rows - count_of(best.left));
  bool waits = (child.flags & kChildMayGrow) != 0u && larger_rows / 2u >= rules.min_rows;
  return KnownSplit(split_priority(GROWTH.rules, state, gain), child.node, waits ? rows : 0u);
}

bool is_confident(KnownSplit known) { return i64(known.priority & kGainMask) >= doubt_gain; }

void note_waiting(KnownSplit known) {
  any_waiting = true;
  if (is_confident(known)) any_confident = true;
}

// Merges the wave's splits into the lineup, and returns its new length.
u32 line_up_children(TreeState state) {
  u32 me = gl_LocalInvocationID.x;
  WaveChild child = idle_child(tree, kNone);
  if (me < state.child_count) child = wave_children(params.step).at[state.first_child + me];
  KnownSplit known = KnownSplit(0UL, child.node, 0u);
  u64 path = 0UL;
  u32 start = 0u;
  won_categories[me] = kNone;
  if (child.finalist_count != 0u) {
    NodeState node = Nodes(GROWTH.nodes).at[child.node].state;
    if (child.parent != kNone) start = Nodes(GROWTH.nodes).at[child.parent].position + 1u;
    path = node.path;
    known = pick_split(state.first_child + me, child, node);
  }
  summarise_runs(state.split_count);
  barrier();  // the runs and the free counts, before they are used

  keep_won_bins(state);
  u32 gap = known.priority == 0UL ? kNone : find_gap(start, state.split_count, known.priority, path);
  u32 position = position_among_all(state.child_count, gap, known.priority, path);
  if (known.waiting_rows == 0u) release_slot(child.node, child.slot);
  if (gap != kNone) {
    if (settle(known, position)) note_waiting(known);
  } else if (child.node != kNone) {
    release_node(child.node);
  }
  for (u32 i = from_top(); i < state.split_count; i += kThreads) {
    KnownSplit old = old_lineup().at[i];
    if (settle(old, i + new_before(state.child_count, i))) note_waiting(old);
  }
  u32 count = min(GROWTH.rules.max_leaves - 1u, state.split_count + new_before(state.child_count, state.split_count));
  if (count > kCachedSplits) groupMemoryBarrier();
  barrier();  // the new lineup, before the next wave is chosen
  return count;
}

// A large node that the tree will probably not keep would cost its rows for nothing, so it waits its turn.
bool is_due(KnownSplit known) {
  return !any_confident || is_confident(known) || known.waiting_rows <= GROWTH.doubt_rows;
}

// Fills `chosen` with the first splits that are due, and returns how many.
u32 choose_expansions(u32 split_count) {
  u32 size = divide_up(split_count, kThreads);
  u32 first = gl_LocalInvocationID.x * size;
  u32 end = min(split_count, first + size);
  u32 counts = 0u;  // waiting | due << 16
  for (u32 i = first; i < end; ++i) {
    KnownSplit known = split_at(i);
    if (known.waiting_rows != 0u) counts += is_due(known) ? 0x10001u : 1u;
  }
  u32 totals = scan_workgroup(counts, min(split_count, kThreads));
  u32 before = running_sums[0][gl_LocalInvocationID.x] - counts;
  for (u32 i = first; i < end && counts != 0u; ++i) {
    KnownSplit known = split_at(i);
    if (known.waiting_rows == 0u) continue;
    if ((before & 0xffffu) >= GROWTH.kept_slots) release_slot(known.node, Nodes(GROWTH.nodes).at[known.node].slot);
    if (is_due(known) && (before >> 16) < GROWTH.wave_size) {
      chosen[before >> 16] = known.node;
      put_split(i, KnownSplit(known.priority, known.node, 0u));
    }
    before += is_due(known) ? 0x10001u : 1u;
  }
  exchange_barrier();  // the chosen nodes and the free lists, before children take from them
  store_cached_splits(split_count);
  return min(GROWTH.wave_size, totals >> 16);
}

// The larger child takes over the parent's histogram, if it still has one, and subtracts its sibling's.
WaveChild make_child(u32 parent_number, u32 side, out u32 parent_rows, out u32 built_rows) {
  // Every load comes before the arithmetic, so that they are all in flight during it.
  GrowthNode parent = Nodes(GROWTH.nodes).at[parent_number];
  u32 node = take_node();
  u32 edge = Uvec2s(range_address(0u, parent_number)).at[0][side];
  u32 left_rows = count_of(parent.left);
  u32 right_rows = count_of(parent.state.total) - left_rows;
  bool built = parent.slot == 0UL || (side == 0u) == (left_rows <= right_rows);
  u64 slot = parent.slot;
  if (built) slot = take_slot();
  parent_rows = side == 0u ? left_rows + right_rows : 0u;
  built_rows = !built ? 0u : side == 0u ? left_rows : right_rows;

  i64 l2 = feature_l2(GROWTH.rules, rules, FeatureLayouts(params.features).at[parent.feature]);
  FeatureRules feature_rules = FeatureRuleSets(GROWTH.feature_rules).at[parent.feature];
  NodeState state = child_state(rules, parent.state, parent.left, l2, feature_rules, side);
  u32 origin = side == 0u ? parent.origin : parent_number;
  Nodes(GROWTH.nodes).at[node] =
      GrowthNode(state, empty_cell(), i64(0), slot, 0u, 0u, parent_number, side, origin, 0u, 0UL);
  Uvec2s(range_address(0u, node)).at[0] = uvec2(edge);
  for (u32 block = 1u; block < GROWTH.block_count; ++block) {
    Uvec2s(range_address(block, node)).at[0] = uvec2(Uvec2s(range_address(block, parent_number)).at[0][side]);
  }
  Route route = route_of(parent.feature, parent.choice);
  return WaveChild(slot, node, (built ? kChildBuilt : 0u) | search_flags(state), parent_number, tree, state.depth,
                   route.column, route.test, 0u, 0u, 0u);
}

void plan_next_wave(u32 split_count) {
  u32 me = gl_LocalInvocationID.x;
  u32 child_count = 2u * choose_expansions(split_count);
  WaveChild child = idle_child(tree, kNone);
  u32 parent_rows = 0u;
  u32 built_rows = 0u;
  if (me < child_count) child = make_child(chosen[me / 2u], me % 2u, parent_rows, built_rows);
  plan_wave(params.step ^ 1u, child_count, child, parent_rows, built_rows);
}

void write_branches(u32 branch_count) {
  Nodes nodes = Nodes(GROWTH.nodes);
  u64 first_branch = u64(tree) * GROWTH.rules.max_leaves;
  Branches branches = Branches(GROWTH.branches + 48UL * first_branch);
  for (u32 i = gl_LocalInvocationID.x; i < branch_count; i += kThreads) {
    u32 number = split_at(i).node;
    GrowthNode node = nodes.at[number];
    u32 leaf = node.origin == kNone ? 0u : nodes.at[node.origin].position + 1u;
    branches.at[i] = DeviceBranch(node.feature, node.choice, ~i32(leaf), ~i32(i + 1u), node.left, node.gain, 0UL);
  }
  u32 vectors = GROWTH.category_words / 4u;
  for (u32 i = from_top(); i < branch_count * vectors; i += kThreads) {
    u64 target = GROWTH.branch_bins + 16UL * (first_branch + i / vectors) * vectors;
    copy_bins(node_bins_address(split_at(i / vectors).node), target, i % vectors);
  }
  exchange_barrier();  // each branch with two leaves, before its children replace them
  for (u32 i = gl_LocalInvocationID.x + 1u; i < branch_count; i += kThreads) {
    u32 number = split_at(i).node;
    u32 parent = nodes.at[nodes.at[number].parent].position;
    if (nodes.at[number].side == 0u) {
      branches.at[parent].left = i32(i);
    } else {
      branches.at[parent].right = i32(i);
    }
  }
}

// Gains in stored units are 2^this times those in narrow units.
i32 gain_exponent() { return rules.narrow.hessian - 2 * rules.narrow.gradient; }

void finish_tree(u32 branch_count) {
  exchange_barrier();  // the nodes, before branches are made of them
  write_branches(branch_count);
  if (gl_LocalInvocationID.x != 0u) return;
  Real least = i64(0);
  if (branch_count + 1u == GROWTH.rules.max_leaves) {
    // The runs describe the lineup before this last wave, which is close enough for a guide.
    least = i64(split_at(branch_count - 1u).priority & kGainMask);
    u32 old_count = Trees(GROWTH.trees).at[tree].split_count;
    for (u32 run = 0u; run * run_size(old_count) < old_count; ++run)
      least = min(least, i64(run_least[run] & kGainMask));
  }
  Trees(GROWTH.trees).at[tree].last_least_gain = real_scale(least, gain_exponent());
  Trees(GROWTH.trees).at[tree].finished = 1u;
}

// This wave's lists have been run, and will hold the wave after next.
void clear_wave_size() {
  WaveSizes sizes = WaveSizes(GROWTH.wave_sizes);
  sizes.at[params.step].partition_groups.y = 0u;
  sizes.at[params.step].histogram_groups.y = 0u;
  sizes.at[params.step].sparse_groups.y = 0u;
  sizes.at[params.step].search_groups.x = 0u;
  sizes.at[params.step].category_groups.x = 0u;
}

void main() {
  warm_growth();
  tree = gl_WorkGroupID.x;
  if (gl_GlobalInvocationID.x == 0u) clear_wave_size();
  TreeState state = Trees(GROWTH.trees).at[tree];
  if (state.finished != 0u) return;
  warm_features();
  warm(3u, GROWTH.feature_rules, 16u * GROWTH.rules.feature_count);
  warm(4u, GROWTH.category_index, 4u * GROWTH.rules.feature_count);
  rules = state.rules;
  doubt_gain = real_multiply(state.last_least_gain, real_from(i64(GROWTH.doubt_sixteenths), -4 - gain_exponent()));
  if (gl_LocalInvocationID.x == 0u) {
    free_node_count = state.free_node_count;
    free_slot_count = state.free_slot_count;
    any_waiting = false;
    any_confident = false;
  }

  u32 split_count = line_up_children(state);
  if (any_waiting) {
    plan_next_wave(split_count);
  } else {
    finish_tree(split_count);
  }
  keep_warm(5u);
  if (gl_LocalInvocationID.x != 0u) return;
  Trees(GROWTH.trees).at[tree].split_count = split_count;
  Trees(GROWTH.trees).at[tree].free_node_count = free_node_count;
  Trees(GROWTH.trees).at[tree].free_slot_count = free_slot_count;
}
