// Ends a wave: lines up the children's best splits, then plans the next wave or writes the finished tree.
// One workgroup per tree (x); a tree has at most one child per invocation. Further workgroups (y) clear its trays.
// In:  this wave's children and finalists.
// Out: the lineup; the next wave, or the tree's branches.
//
// The tree is finished when no split in the lineup waits for its children to be searched. Whichever waiting
// splits a wave expands, the finished lineup is the same.
// variants: STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/finalists.glsl"
#include "shaders/grow/free_lists.glsl"
#include "shaders/grow/lineup.glsl"
#include "shaders/grow/route.glsl"
#include "shaders/grow/warm.glsl"
#include "shaders/grow/wave_plan.glsl"

const u64 kGainMask = (1UL << 48) - 1UL;

shared u32 chosen[kThreads / 2u];
shared u32 won_categories[kThreads];  // by child: the place of its split's feature among the categorical ones
shared u32 chosen_count;
shared u32 least_gain_bits;  // the upper 32 of 48
shared bool any_waiting;
shared bool any_confident;

u32 tree;
TreeRules rules;
Real doubt_gain;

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
KnownSplit pick_split(WaveChild child, ChildFacts facts, Split best) {
  if (child.finalist_count == 0u) return KnownSplit(0UL, child.node, 0u);
  u32 category = ConstU32s(GROWTH.category_index).at[best.feature];
  Real gain = gain_over(facts.own_score, best.score, rules.min_gain);
  if (gain == 0) return KnownSplit(0UL, child.node, 0u);
  won_categories[gl_LocalInvocationID.x] = category;
  Nodes nodes = Nodes(GROWTH.nodes);
  nodes.at[child.node].gain = gain;
  nodes.at[child.node].feature = best.feature;
  nodes.at[child.node].choice = best.choice;
  return KnownSplit(facts.base_priority | u64(gain), child.node, facts.row_count);
}

bool is_confident(KnownSplit known) { return i64(known.priority & kGainMask) >= doubt_gain; }

// The children of the last split could never be taken.
bool may_wait_at(u32 position) { return position + 2u < GROWTH.rules.max_leaves; }

// Puts a split at its new position, or drops it.
void settle(KnownSplit known, u32 position) {
  if (position + 1u >= GROWTH.rules.max_leaves) {
    release_node(known.node);
    return;
  }
  if (known.waiting_rows != 0u) {
    any_waiting = true;
    if (GROWTH.expands_all != 0u) {
      chosen[atomicAdd(chosen_count, 1u)] = known.node;
      known.waiting_rows = 0u;
    } else if (is_confident(known)) {
      any_confident = true;
    }
  }
  put_split(position, known);
  Nodes(GROWTH.nodes).at[known.node].position = position;
}

void settle_child(WaveChild child, KnownSplit known, Cell left, u32 position) {
  u32 larger_rows = max(count_of(left), known.waiting_rows - count_of(left));
  if (known.priority != 0UL) Nodes(GROWTH.nodes).at[child.node].left = left;
  if (known.priority == 0UL) position = kMaxLeaves;
  if ((child.flags & kChildMayGrow) == 0u || larger_rows / 2u < rules.min_rows || !may_wait_at(position)) {
    release_slot(child.node, child.slot);
    known.waiting_rows = 0u;
  }
  settle(known, position);
}

void settle_old(KnownSplit known, u32 position) {
  if (known.waiting_rows != 0u && !may_wait_at(position)) {
    release_slot(known.node, Nodes(GROWTH.nodes).at[known.node].slot);
    known.waiting_rows = 0u;
  }
  settle(known, position);
}

// Merges the wave's splits into the lineup, and returns its new length.
u32 line_up_children(TreeState state) {
  u32 me = gl_LocalInvocationID.x;
  WaveChild child = idle_child(tree, kNone);
  ChildFacts facts = ChildFacts(i64(0), 0UL, 0UL, 0u, 0u);
  Split best = no_split();
  won_categories[me] = kNone;
  if (me < state.child_count) {
    child = wave_children(params.step).at[state.first_child + me];
    facts = FactSheets(GROWTH.child_facts).at[state.first_child + me];
    best = best_finalist(state.first_child + me, child.finalist_count);
  }
  KnownSplit known = pick_split(child, facts, best);
  offer_split(state.split_count, known.priority, facts.path, facts.first_position);
  summarise_runs(state.split_count);
  barrier();  // the offers, the runs and the free counts, before they are used

  u32 position = position_among_all(state.child_count, state.split_count);
  if (child.node != kNone) settle_child(child, known, best.left, position);
  [[dont_unroll]] for (u32 i = from_top(); i < state.split_count; i += kThreads) {
    settle_old(old_lineup().at[i], i + new_before(state.child_count, i));
  }
  exchange_barrier();  // the new lineup, the nodes and the free lists, before the next wave is chosen
  return min(GROWTH.rules.max_leaves - 1u, state.split_count + new_count);
}

// A large node that the tree will probably not keep would cost its rows for nothing, so it waits its turn.
bool is_due(KnownSplit known) {
  return !any_confident || is_confident(known) || known.waiting_rows <= GROWTH.doubt_rows;
}

// Returns the sum of `value` over the invocations before this one, and over all of the first `count`. It takes over the
// arrays of the lineup's gaps and ranks.
uvec2 scan_workgroup(u32 value, u32 count) {
  u32 me = gl_LocalInvocationID.x;
  u32 sum = value;
  for (u32 gap = 1u; gap < count; gap *= 4u) {
    gaps[me] = sum;
    barrier();  // the previous step's sums, before neighbours read them
    if (me >= gap) sum += gaps[me - gap];
    ranks[me] = sum;
    barrier();  // likewise
    if (me >= 2u * gap) sum += ranks[me - 2u * gap];
  }
  gaps[me] = sum;
  barrier();  // the final sums, before the last is read
  return uvec2(sum - value, gaps[max(count, 1u) - 1u]);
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
  uvec2 sums = scan_workgroup(counts, min(split_count, kThreads));
  u32 before = sums.x;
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
  return min(GROWTH.wave_size, sums.y >> 16);
}

// The larger child takes over the parent's histogram, if it still has one, and subtracts its sibling's.
WaveChild make_child(u32 parent_number, u32 side, out u32 parent_rows, out u32 summed_rows) {
  GrowthNode parent = Nodes(GROWTH.nodes).at[parent_number];
  u32 node = take_node();
  u32 edge = Uvec2s(range_address(0u, parent_number)).at[0][side];
  u32 left_rows = count_of(parent.left);
  u32 right_rows = count_of(parent.state.total) - left_rows;
  u32 own_rows = side == 0u ? left_rows : right_rows;
  u32 flags = search_flags(parent.state.depth + 1u, own_rows);
  u64 slot = parent.slot;
  parent_rows = side == 0u && (GROWTH.tray_count == 0u || parent.state.depth + 2u < GROWTH.rules.max_depth)
                    ? left_rows + right_rows
                    : 0u;
  summed_rows = 0u;
  if (slot == 0UL || (side == 0u) == (left_rows <= right_rows)) {
    slot = take_slot();
    flags |= kChildBuilt | (GROWTH.tray_count != 0u ? kChildSifted : 0u);
    summed_rows = GROWTH.tray_count != 0u ? left_rows + right_rows : own_rows;
  }
  Uvec2s(range_address(0u, node)).at[0] = uvec2(edge);
  [[dont_unroll]] for (u32 block = 1u; block < GROWTH.block_count; ++block) {
    Uvec2s(range_address(block, node)).at[0] = uvec2(Uvec2s(range_address(block, parent_number)).at[0][side]);
  }
  Route route = route_of(parent.feature, parent.choice);
  return WaveChild(slot, 0UL, node, flags, parent_number, tree, parent.state.depth + 1u, parent.feature, parent.choice,
                   route.column, route.test, 0u, 0u, 0u);
}

void plan_next_wave(u32 split_count) {
  u32 me = gl_LocalInvocationID.x;
  u32 child_count = 2u * (GROWTH.expands_all != 0u ? chosen_count : choose_expansions(split_count));
  WaveChild child = idle_child(tree, kNone);
  u32 parent_rows = 0u;
  u32 summed_rows = 0u;
  if (me < child_count) child = make_child(chosen[me / 2u], me % 2u, parent_rows, summed_rows);
  store_cached_splits(split_count);
  plan_wave(params.step ^ 1u, child_count, child, parent_rows, summed_rows);
}

void write_branches(u32 branch_count) {
  Nodes nodes = Nodes(GROWTH.nodes);
  u64 first_branch = u64(tree) * GROWTH.rules.max_leaves;
  Branches branches = Branches(GROWTH.branches + 48UL * first_branch);
  for (u32 i = gl_LocalInvocationID.x; i < branch_count; i += kThreads) {
    u32 number = split_at(i).node;
    GrowthNode node = nodes.at[number];
    atomicMin(least_gain_bits, u32(node.gain >> 16));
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
  exchange_barrier();  // the nodes' bit sets, before branches are made of them
  write_branches(branch_count);
  if (gl_LocalInvocationID.x != 0u) return;
  Real least = branch_count + 1u == GROWTH.rules.max_leaves ? i64(u64(least_gain_bits) << 16) : i64(0);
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
  tree = GROUP.x;
  if (GROUP == uvec2(0u) && from_top() == 0u) clear_wave_size();
  TreeState state = Trees(GROWTH.trees).at[tree];
  if (state.finished != 0u) return;
  if (GROUP.y != 0u) {
    u32 part = (GROUP.y - 1u) | ((GROUP_COUNTS.y - 1u) << 16);
    clear_cells(tray_address(0u), GROWTH.tray_count * GROWTH.cell_count, part);
    return;
  }
  warm_features();
  warm(3u, GROWTH.category_index, 4u * GROWTH.rules.feature_count);
  rules = state.rules;
  doubt_gain = i64(0);
  if (GROWTH.expands_all == 0u)
    doubt_gain = real_multiply(state.last_least_gain, real_from(i64(GROWTH.doubt_sixteenths), -4 - gain_exponent()));
  if (from_top() == 0u) {
    chosen_count = 0u;
    least_gain_bits = kNone;
    free_node_count = state.free_node_count;
    free_slot_count = state.free_slot_count;
    any_waiting = false;
    any_confident = false;
  }

  open_plan();

  u32 split_count = line_up_children(state);
  keep_won_bins(state);
  if (any_waiting) {
    plan_next_wave(split_count);
  } else {
    finish_tree(split_count);
  }
  keep_warm(4u);
  if (gl_LocalInvocationID.x != 0u) return;
  Trees(GROWTH.trees).at[tree].split_count = split_count;
  Trees(GROWTH.trees).at[tree].free_node_count = free_node_count;
  Trees(GROWTH.trees).at[tree].free_slot_count = free_slot_count;
}
