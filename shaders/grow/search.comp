// Finds the best numeric split of two siblings. One workgroup per pair (x) and SearchGroup (y), with one team
// of lanes for each sibling.
// In:  the built child's histogram, and the parent's in the other child's slot.
// Out: the other child's histogram, by subtraction; finalists.
//
// Lanes screen their candidates in floats. The team's most promising one is scored exactly, and after it only
// those whose screen reaches the best exact score known for the node. Pairs lie along x so that, in a large
// wave, a node's later features find such a score already there, and most score nothing exactly.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/screen.glsl"
#include "shaders/grow/staging.glsl"

// Loaded by one lane, so that they take no registers.
shared TreeRules rules;
shared NodeState nodes[2];
shared SmallScreen small_screens[2];

// By side, as float bits.
shared u32 top_screen[2];
shared u32 best_screen[2];
shared u32 contender_count[2];

u32 side;
u32 lane;
bool searched;
SearchGroup group;
Split best;

// The staged bins of one lane.
struct Segment {
  FeatureLayout feature;
  u32 feature_number;
  u32 first_bin;
  u32 thresholds;  // bit i: first_bin + i may be a threshold
  Cell before;
  Cell missing_sums;
};

bool may_win(float screened) { return screened * kScreenMargin >= uintBitsToFloat(best_screen[side]); }

// `start` holds the rows that go left of every threshold of the segment.
void screen_segment(Cell start, u32 thresholds, out float screens[kLaneBins]) {
  bool takes_empty = GROWTH.rules.extra_trees != 0u;
  if (is_small(nodes[side].total, rules.fine)) {
    SmallScreen small = small_screens[side];
    ivec3 left = small_sums(start);
    [[unroll]] for (u32 i = 0u; i < kLaneBins; ++i) {
      ivec3 sums = small_sums(lane_bin(i));
      left += sums;
      float screened = screen_small(small, left);
      screens[i] = (thresholds & (1u << i)) != 0u && (sums.z != 0 || takes_empty) ? screened : -1.0;
    }
    return;
  }
  // Results shift through the array, so that this loop can stay rolled and the array in registers.
  [[dont_unroll]] for (u32 i = 0u; i < kLaneBins; ++i) {
    Cell sums = lane_bin(i);
    start = cell_plus(start, sums);
    [[unroll]] for (u32 later = 1u; later < kLaneBins; ++later) screens[later - 1u] = screens[later];
    float screened = screen_large(rules, nodes[side].total, start);
    screens[kLaneBins - 1u] = (thresholds & (1u << i)) != 0u && (!is_empty(sums) || takes_empty) ? screened : -1.0;
  }
}

// Scores the thresholds whose bits are set in `due`.
void score_exactly(Segment segment, Cell left, u32 direction, u32 due) {
  i32 monotone = FeatureRuleSets(GROWTH.feature_rules).at[segment.feature_number].monotone;
  for (u32 summed = 0u; due != 0u; due &= due - 1u) {
    for (; summed <= u32(findLSB(due)); ++summed) left = cell_plus(left, lane_bin(summed));
    u32 bin = segment.first_bin + summed - 1u;
    u32 choice = is_empty(segment.missing_sums) ? plain_choice(segment.feature, bin) : 2u * bin + direction;
    Split split =
        Split(left, split_score(rules, nodes[side], left, rules.lambda_l2, monotone), segment.feature_number, choice);
    if (split.score != kNoScore && is_better(split, best)) best = split;
  }
  atomicMax(best_screen[side], screen_bits(best.score));
}

// Missing rows go left if `direction` is 1. All invocations call it together.
void search_segment(Segment segment, u32 direction) {
  Cell start = direction == 0u ? segment.before : cell_plus(segment.before, segment.missing_sums);
  float screens[kLaneBins];
  screen_segment(start, direction == 0u || !is_empty(segment.missing_sums) ? segment.thresholds : 0u, screens);
  float top = screens[0];
  [[unroll]] for (u32 i = 1u; i < kLaneBins; ++i) top = max(top, screens[i]);
  if (may_win(top)) atomicMax(top_screen[side], floatBitsToUint(top));
  barrier();  // the team's top screen, before lanes compare theirs
  float team_top = uintBitsToFloat(top_screen[side]);

  [[dont_unroll]] for (u32 pass = 0u; pass < 2u; ++pass) {
    u32 due = 0u;
    if (may_win(top)) {
      [[unroll]] for (u32 i = 0u; i < kLaneBins; ++i) {
        due |= may_win(screens[i]) && (screens[i] == team_top) == (pass == 0u) ? 1u << i : 0u;
      }
    }
    if (due != 0u) score_exactly(segment, start, direction, due);
    barrier();  // the leader's score before the others meet it; then the last reads of staged bins
    if (pass == 0u && lane == 0u) top_screen[side] = 0u;
  }
}

// The thresholds that the node may try, as a range of bins.
uvec2 threshold_range(FeatureLayout feature, u32 feature_number, u32 place) {
  if (!searched || !node_may_use(rules, nodes[side], feature_number, place)) return uvec2(0u);
  u32 count = value_bin_count(feature);
  if (GROWTH.rules.extra_trees == 0u) return uvec2(0u, count);
  u32 only = drawn_threshold(rules, nodes[side].path, feature_number, max(2u, count) - 1u);
  return uvec2(only, only + 1u);
}

u32 bits_below(u32 bin, u32 first_bin) {
  return (1u << (clamp(bin, first_bin, first_bin + kLaneBins) - first_bin)) - 1u;
}

Carriage carriage_at(u32 first_bin) {
  u32 me = gl_LocalInvocationID.x;
  return group.by_team != 0u ? Carriage(first_bin + me, kThreads, me) : Carriage(side, 2u, lane * kLaneBins + side);
}

// Searches one feature as a team, or a feature a lane. `present` is false for lanes left without one.
// A feature too long to be staged at once takes two sweeps: the first finds its default and missing sums.
void search_feature(Subtraction pair, bool keeps_derived, u32 feature_number, bool present) {
  bool by_team = group.by_team != 0u;
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  u32 place = present ? feature_place(GROWTH.rules, rules, feature_number) : kNone;
  if (place >= GROWTH.rules.features_per_tree) {
    if (by_team) return;
    feature.bin_count = 0u;
  }
  uvec2 range = threshold_range(feature, feature_number, place);
  u32 piece_count = by_team ? (feature.bin_count + kStagedBins - 1u) / kStagedBins : 1u;
  u32 first_sweep = piece_count == 1u ? 0u : piece_count;

  Segment segment = Segment(feature, feature_number, 0u, 0u, empty_cell(), empty_cell());
  Cell default_sums = nodes[side].total;
  Cell earlier_pieces = empty_cell();
  for (u32 step = 0u; step < first_sweep + piece_count; ++step) {
    bool first_visit = step < piece_count;
    u32 first_bin = (first_visit ? step : step - first_sweep) * kStagedBins;
    stage_bins(Subtraction(pair.built, pair.derived, pair.built_side, pair.subtracts && first_visit),
               keeps_derived || piece_count > 1u, feature, carriage_at(first_bin));
    Cell sums = lane_total();
    segment.before = by_team ? cell_plus(earlier_pieces, scan_team(sums)) : empty_cell();
    if (first_visit) default_sums = cell_minus(default_sums, sums);
    if (step + 1u == piece_count && feature.missing_bin != kNone) {
      segment.missing_sums =
          feature.missing_bin == feature.default_bin
              ? default_sums
              : team_bin(by_team ? feature.missing_bin - first_bin : lane * kLaneBins + feature.missing_bin);
    }
    if (step < first_sweep) {
      barrier();  // the reads of this piece, before the next is staged
      continue;
    }
    earlier_pieces = cell_plus(earlier_pieces, sums);

    segment.first_bin = by_team ? first_bin + lane * kLaneBins : 0u;
    segment.thresholds = bits_below(range.y, segment.first_bin) & ~bits_below(range.x, segment.first_bin);
    if (feature.default_bin < segment.first_bin) segment.before = cell_plus(segment.before, default_sums);
    if (feature.default_bin - segment.first_bin < kLaneBins)
      set_lane_bin(feature.default_bin - segment.first_bin, default_sums);
    for (u32 direction = 0u; direction < group.directions; ++direction) search_segment(segment, direction);
  }
}

// Few lanes hold a split. They pass them to lane 0 through the staging area, which is free by now.
void enter_best(u32 child_number) {
  if (best.score != kNoScore && screen_bits(best.score) >= best_screen[side]) {
    u32 at = side * kTeamStride + 2u * atomicAdd(contender_count[side], 1u);
    staged[at] = words_of(best.left);
    staged[at + 1u] = verdict_words(best);
  }
  barrier();  // the contenders, before lane 0 compares them
  if (lane != 0u || contender_count[side] == 0u) return;
  for (u32 i = 0u; i < contender_count[side]; ++i) {
    Split split = split_from(staged[side * kTeamStride + 2u * i], staged[side * kTeamStride + 2u * i + 1u]);
    if (is_better(split, best)) best = split;
  }
  enter_finalist(child_number, best);
}

void main() {
  side = gl_LocalInvocationID.x / kTeamLanes;
  lane = gl_LocalInvocationID.x % kTeamLanes;
  u32 child_number = 2u * gl_WorkGroupID.x + side;
  WaveChild left = wave_children(params.step).at[2u * gl_WorkGroupID.x];
  WaveChild right = wave_children(params.step).at[2u * gl_WorkGroupID.x + 1u];
  uvec4 group_words = ConstUvec4s(GROWTH.search_groups).at[gl_WorkGroupID.y];
  group = SearchGroup(group_words.x, group_words.y, group_words.z, group_words.w);
  if (lane == 0u) {
    TreeRules loaded = ConstTrees(GROWTH.trees).at[left.tree].rules;
    NodeState node = ConstNodes(GROWTH.nodes).at[side == 0u || right.node == kNone ? left.node : right.node].state;
    if (side == 0u) rules = loaded;
    nodes[side] = node;
    small_screens[side] = small_screen(loaded, node.total);
    top_screen[side] = 0u;
    best_screen[side] = side == 0u ? left.best_screen : right.best_screen;
    contender_count[side] = 0u;
  }
  searched = ((side == 0u ? left.flags : right.flags) & kChildSearched) != 0u;
  best = no_split();
  Subtraction pair = subtraction_of(left, right);
  bool keeps_derived = ((pair.built_side == 0u ? right.flags : left.flags) & kChildMayGrow) != 0u;
  barrier();  // the nodes and counters, before the first feature

  for (u32 i = 0u; i < (group.by_team != 0u ? group.count : 1u); ++i) {
    u32 index = group.by_team != 0u ? i : lane;
    u32 feature = ConstU32s(GROWTH.search_order).at[group.first + min(index, group.count - 1u)];
    search_feature(pair, keeps_derived, feature, index < group.count);
  }
  enter_best(child_number);
}
