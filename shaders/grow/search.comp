// Finds the best numeric split of two siblings. One workgroup per SearchGroup (x) and pair (y), with one team
// of lanes for each sibling.
// In:  the built child's histogram, and the parent's in the other child's slot.
// Out: the other child's histogram, by subtraction; finalists.
//
// Lanes screen their candidates in floats. The team's most promising one is scored exactly, and after it only
// those whose screen reaches the best exact score known for the node.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/finalists.glsl"

const u32 kStagedBins = kTeamLanes * kLaneBins;

// One spare cell after each lane's keeps the lanes on different banks.
shared uvec4 staged[2][kStagedBins + kTeamLanes];
shared uvec4 lane_sums[2][2u * kTeamLanes];
shared u32 top_screen[2];
shared u32 best_screen[2];
shared u32 contender_count[2];

u32 side;
u32 lane;
WaveChild child;
TreeRules rules;
NodeState node;
Split best;

// The bins of one feature that a lane scans.
struct Segment {
  FeatureLayout feature;
  u32 feature_number;
  u32 stage;  // where the feature's bin 0 is staged; kNone if it has too many bins for that
  u32 first;
  u32 end;
  u32 only;  // extra_trees: the one threshold to try; otherwise kNone
  Cell before;
  Cell default_sums;
  Cell missing_sums;
};

// The most promising candidate of a segment, and the screen of the next.
struct Screening {
  float top;
  float second;
  Cell left;
  u32 choice;
};

u32 staged_at(u32 bin) { return bin + bin / kLaneBins; }

// Completes and stages the cells `first`, `first + stride`, .. of both siblings.
void load_cells(Subtraction pair, bool keeps_derived, FeatureLayout feature, u32 stage, u32 first, u32 stride) {
  for (u32 start = first; start < feature.bin_count - 1u; start += 4u * stride) {
    uvec4 built[4];
    uvec4 derived[4];
    [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
      u32 cell = feature.first_cell + min(start + i * stride, feature.bin_count - 2u);
      built[i] = Uvec4s(pair.built).at[cell];
      derived[i] = pair.derived != 0UL ? Uvec4s(pair.derived).at[cell] : uvec4(0u);
    }
    [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
      u32 offset = start + i * stride;
      if (offset >= feature.bin_count - 1u) continue;
      if (pair.subtracts) {
        derived[i] = words_of(cell_minus(cell_from(derived[i]), cell_from(built[i])));
        if (keeps_derived || stage == kNone) CoherentUvec4s(pair.derived).at[feature.first_cell + offset] = derived[i];
      }
      if (stage == kNone) continue;
      u32 at = staged_at(stage + offset + (offset >= feature.default_bin ? 1u : 0u));
      staged[pair.built_side][at] = built[i];
      staged[1u - pair.built_side][at] = derived[i];
    }
  }
}

Cell bin_sums(Segment segment, u32 bin) {
  if (bin == segment.feature.default_bin) return segment.default_sums;
  if (segment.stage != kNone) return cell_from(staged[side][staged_at(segment.stage + bin)]);
  return cell_from(CoherentUvec4s(child.slot).at[cell_of_bin(segment.feature, bin)]);
}

// Returns the sum over the lanes before this one, and turns `sums` into the sum over the team.
Cell scan_team(inout Cell sums) {
  Cell running = sums;
  u32 me = gl_LocalInvocationID.x;
  [[unroll]] for (u32 step = 0u; step < 5u; ++step) {
    lane_sums[step & 1u][me] = words_of(running);
    barrier();  // this step's sums, before neighbours read them
    if (lane >= (1u << step)) running = cell_plus(running, cell_from(lane_sums[step & 1u][me - (1u << step)]));
  }
  lane_sums[1][me] = words_of(running);
  barrier();  // the last lane's sum, before all read it
  Cell before = cell_minus(running, sums);
  sums = cell_from(lane_sums[1][me | (kTeamLanes - 1u)]);
  return before;
}

// Fills in the segment's three sums. All invocations call it together.
void sum_segment(inout Segment segment, bool by_team) {
  Cell sums = empty_cell();
  for (u32 bin = segment.first; bin < segment.end; ++bin) sums = cell_plus(sums, bin_sums(segment, bin));
  if (by_team) segment.before = scan_team(sums);
  segment.default_sums = cell_minus(node.total, sums);
  if (segment.feature.default_bin < segment.first) segment.before = cell_plus(segment.before, segment.default_sums);
  if (segment.first < segment.end && segment.feature.missing_bin != kNone) {
    segment.missing_sums = bin_sums(segment, segment.feature.missing_bin);
  }
  segment.end = min(segment.end, value_bin_count(segment.feature));
}

float screen_side(Sums sums) {
  float gradient = float(shrunk_gradient(rules, sums));
  return gradient * gradient / float(padded_hessian(sums, rules.lambda_l2));
}

// Negative if a side is too small.
float screen(Cell left) {
  Sums left_sums = sums_of(left);
  Sums total = sums_of(node.total);
  Sums right_sums =
      Sums(total.gradient - left_sums.gradient, total.hessian - left_sums.hessian, total.count - left_sums.count);
  if (!is_large_enough(rules, left_sums) || !is_large_enough(rules, right_sums)) return -1.0;
  return screen_side(left_sums) + screen_side(right_sums);
}

bool may_win(float screened) { return screened * kScreenMargin >= uintBitsToFloat(best_screen[side]); }

void score_exactly(u32 feature, Cell left, u32 choice) {
  i32 monotone = FeatureRuleSets(GROWTH.feature_rules).at[feature].monotone;
  Split split = Split(left, split_score(rules, node, left, rules.lambda_l2, monotone), feature, choice);
  if (split.score != kNoScore && is_better(split, best)) best = split;
}

// Screens every candidate of the segment; with `exactly`, also scores all those that may win.
Screening walk_segment(Segment segment, bool exactly) {
  Screening screening = Screening(-1.0, -1.0, empty_cell(), 0u);
  u32 directions = is_empty(segment.missing_sums) ? 1u : 2u;
  for (u32 direction = 0u; direction < directions; ++direction) {
    Cell left = direction == 0u ? segment.before : cell_plus(segment.before, segment.missing_sums);
    for (u32 bin = segment.first; bin < segment.end; ++bin) {
      Cell sums = bin_sums(segment, bin);
      left = cell_plus(left, sums);
      if (segment.only == kNone ? is_empty(sums) : bin != segment.only) continue;
      u32 choice = directions == 1u ? plain_choice(segment.feature, bin) : 2u * bin + direction;
      float screened = screen(left);
      if (exactly && may_win(screened)) score_exactly(segment.feature_number, left, choice);
      screening.second = max(screening.second, min(screened, screening.top));
      if (screened > screening.top) screening = Screening(screened, screening.second, left, choice);
    }
  }
  return screening;
}

// All invocations call it together.
void search_segment(Segment segment) {
  Screening screening = walk_segment(segment, false);
  if (may_win(screening.top)) atomicMax(top_screen[side], floatBitsToUint(screening.top));
  barrier();  // the team's top screen, before lanes compare theirs
  bool leads = floatBitsToUint(screening.top) == top_screen[side] && may_win(screening.top);
  if (leads) score_exactly(segment.feature_number, screening.left, screening.choice);
  if (leads) atomicMax(best_screen[side], screen_bits(best.score));
  barrier();  // the leader's score, before the others measure themselves against it
  if (lane == 0u) top_screen[side] = 0u;
  if (may_win(leads ? screening.second : screening.top)) walk_segment(segment, true);
}

// Searches one feature as a team, or a feature a lane. `present` is false for lanes left without one.
void search_feature(Subtraction pair, bool keeps_derived, u32 feature_number, bool by_team, bool present) {
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  u32 place = feature_place(GROWTH.rules, rules, feature_number);
  bool in_tree = present && place < GROWTH.rules.features_per_tree;
  if (by_team && !in_tree) return;

  u32 stage = by_team ? (feature.bin_count <= kStagedBins ? 0u : kNone) : lane * kLaneBins;
  if (in_tree) {
    load_cells(pair, keeps_derived, feature, stage, by_team ? gl_LocalInvocationID.x : side, by_team ? kThreads : 2u);
  }
  if (stage == kNone) memoryBarrierBuffer();
  barrier();  // the completed cells, before lanes read them

  Segment segment = Segment(feature, feature_number, stage, 0u, 0u, kNone, empty_cell(), empty_cell(), empty_cell());
  if (in_tree && (child.flags & kChildSearched) != 0u && node_may_use(rules, node, feature_number, place)) {
    u32 size = by_team ? (feature.bin_count + kTeamLanes - 1u) / kTeamLanes : kLaneBins;
    segment.first = by_team ? lane * size : 0u;
    segment.end = min(feature.bin_count, segment.first + size);
    if (GROWTH.rules.extra_trees != 0u) {
      segment.only = drawn_threshold(rules, node.path, feature_number, max(2u, value_bin_count(feature)) - 1u);
    }
  }
  sum_segment(segment, by_team);
  search_segment(segment);
  barrier();  // the last reads of staged cells, before the next feature overwrites them
}

// Few lanes hold a split. They pass them to lane 0 through the staging area, which is free by now.
void enter_best(u32 child_number) {
  if (best.score != kNoScore && screen_bits(best.score) >= best_screen[side]) {
    u32 at = 2u * atomicAdd(contender_count[side], 1u);
    staged[side][at] = words_of(best.left);
    staged[side][at + 1u] = uvec4(unpackUint2x32(u64(best.score)), best.feature, best.choice);
  }
  barrier();  // the contenders, before lane 0 compares them
  if (lane != 0u || contender_count[side] == 0u) return;
  for (u32 i = 0u; i < contender_count[side]; ++i) {
    uvec4 words = staged[side][2u * i + 1u];
    Split split = Split(cell_from(staged[side][2u * i]), i64(packUint2x32(words.xy)), words.z, words.w);
    if (is_better(split, best)) best = split;
  }
  enter_finalist(child_number, best);
}

void main() {
  side = gl_LocalInvocationID.x / kTeamLanes;
  lane = gl_LocalInvocationID.x % kTeamLanes;
  WaveChild left = wave_children(params.step).at[2u * gl_WorkGroupID.y];
  WaveChild right = wave_children(params.step).at[2u * gl_WorkGroupID.y + 1u];
  child = side == 0u ? left : right;
  rules = ConstTrees(GROWTH.trees).at[left.tree].rules;
  node = ConstNodes(GROWTH.nodes).at[child.node == kNone ? left.node : child.node].state;
  best = no_split();
  if (lane == 0u) {
    top_screen[side] = 0u;
    best_screen[side] = child.best_screen;
    contender_count[side] = 0u;
  }
  Subtraction pair = subtraction_of(left, right);
  bool keeps_derived = ((pair.built_side == 0u ? right.flags : left.flags) & kChildMayGrow) != 0u;

  uvec2 group = ConstUvec2s(GROWTH.search_groups).at[gl_WorkGroupID.x];
  ConstU32s features = ConstU32s(GROWTH.search_order + 4UL * group.x);
  bool by_team = FeatureLayouts(params.features).at[features.at[0]].bin_count > kLaneBins;
  for (u32 i = 0u; i < (by_team ? group.y : 1u); ++i) {
    u32 index = by_team ? i : lane;
    search_feature(pair, keeps_derived, features.at[min(index, group.y - 1u)], by_team, index < group.y);
  }
  barrier();  // the team's counters, where no feature was searched
  enter_best(2u * gl_WorkGroupID.y + side);
}
