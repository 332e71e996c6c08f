// Finds a child's best numeric split. One workgroup per child (x) and SearchGroup (y).
// In:  the child's histogram, or its parent's and its sibling's.
// Out: the child's histogram, by subtraction; finalists.
//
// A piece's cells are scanned as one run, whichever features they belong to, and each cell then screens one threshold
// in floats. A feature's last bin is no threshold, so its cell stands in for the default bin, which has none:
//
//   bin        0   1   2*  3   4        * the default bin
//   cell       0   1       2   3
//   threshold  0   1       3   2
//
// The most promising threshold is scored exactly, and after it only those whose screen reaches the best exact score
// known for the child. Children lie along x so that, in a large wave, later groups find such a score already there, and
// most score nothing exactly.
// variants: STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/screen.glsl"
#include "shaders/grow/searched_child.glsl"

const u32 kScannedCells = kPieceCells;
#include "shaders/grow/cell_scan.glsl"

const u32 kOwnCells = kPieceCells / kThreads;

// The group's features: | first cell | cell count, default bin << 16 | the bins that may be thresholds: first,
// count << 16 | number, and kSignBit if it has a missing bin |
shared uvec4 features[kGroupFeatures];
shared u32 owners[kPieceCells];
shared SmallScreen small;
shared bool fits_32_bits;
shared bool takes_empty;
// As float bits.
shared u32 top_screen;
shared u32 best_screen;

// One feature over several pieces. A first sweep notes the sums that all its thresholds need, as marks.
bool is_long;
Split best;

// What all thresholds of a feature need.
struct FeatureSums {
  uvec4 feature;
  Cell low_base;   // the running sum less this is a threshold's left side, below the default bin..
  Cell high_base;  // ..and from it on
  Cell missing;
};

uvec2 allowed_thresholds(u32 feature, uvec2 range) {
  if (!child_may_use(feature)) return uvec2(0u);
  if (GROWTH.rules.extra_trees == 0u) return range;
  u64 path = ConstNodes(GROWTH.nodes).at[child.node].state.path;
  return uvec2(drawn_threshold(ConstTrees(GROWTH.trees).at[child.tree].rules, path, feature, max(2u, range.y) - 1u),
               1u);
}

void describe_features(SearchGroup group) {
  for (u32 i = gl_LocalInvocationID.x; i < group.feature_count; i += kThreads) {
    u32 number = ConstU32s(GROWTH.search_order).at[group.first_feature + i];
    FeatureLayout feature = FeatureLayouts(params.features).at[number];
    uvec2 range = uvec2(0u, value_bin_count(feature));
    if (GROWTH.limits_features != 0u) range = allowed_thresholds(number, range);
    features[i] = uvec4(feature.first_cell, (feature.bin_count - 1u) | (feature.default_bin << 16),
                        range.x | (range.y << 16), number | (feature.missing_bin != kNone ? kSignBit : 0u));
  }
}

// Cells that no feature of the piece owns may hold anything: they cancel in the differences of running sums.
void stage_piece(u32 piece, u32 first_cell, bool stores) {
  u32 own_owners[kOwnCells];
  [[unroll]] for (u32 i = 0u; i < kOwnCells; ++i) {
    own_owners[i] = u32(ConstU8s(GROWTH.piece_owners).at[piece * kPieceCells + gl_LocalInvocationID.x + i * kThreads]);
  }
  Cell cells[kOwnCells];
  u32 last = GROWTH.cell_count - 1u;
  LOAD_CELLS(cells, kOwnCells, first_cell, last)
  [[unroll]] for (u32 i = 0u; i < kOwnCells; ++i) {
    u32 index = gl_LocalInvocationID.x + i * kThreads;
    if (stores && own_owners[i] != kNoOwner) Uvec4s(child.slot).at[first_cell + index] = words_of(cells[i]);
    owners[index] = own_owners[i];
    put_cell(index, cells[i]);
  }
}

// Within the feature: its start, its default bin, its last cell and its end.
u32 offset_of_mark(uvec4 feature, u32 mark) {
  return mark == 0u ? 0u : mark == 1u ? feature.y >> 16 : (feature.y & 0xffffu) + mark - 3u;
}

void note_marks(u32 first_cell) {
  u32 mark = gl_LocalInvocationID.x;
  u32 index = features[0].x + offset_of_mark(features[0], mark) - first_cell;
  if (mark < kMarkCount && index <= kPieceCells) scanned[kFirstMark + mark] = words_of(sum_before(index));
}

u32 place_of_mark(uvec4 feature, u32 first_cell, u32 mark) {
  return is_long ? kFirstMark + mark : scan_place(feature.x + offset_of_mark(feature, mark) - first_cell);
}

FeatureSums sums_of_feature(u32 owner, u32 first_cell) {
  uvec4 feature = features[owner];
  Cell start = cell_from(scanned[place_of_mark(feature, first_cell, 0u)]);
  Cell end = cell_from(scanned[place_of_mark(feature, first_cell, 3u)]);
  FeatureSums sums = FeatureSums(feature, start, cell_minus(end, node.total), empty_cell());
  if (feature.w < kSignBit) return sums;
  bool is_default = feature.y >> 16 == (feature.y & 0xffffu);
  sums.missing = is_default ? cell_minus(start, sums.high_base)
                            : cell_minus(end, cell_from(scanned[place_of_mark(feature, first_cell, 2u)]));
  return sums;
}

// The threshold of the cell at `index` of the piece, and its left side without the missing rows. False if it is none to
// try.
bool find_threshold(FeatureSums sums, u32 first_cell, u32 index, out u32 bin, out Cell left) {
  u32 default_bin = sums.feature.y >> 16;
  u32 offset = first_cell + index - sums.feature.x;
  bool is_high = offset >= default_bin;
  bool stands_in = is_high && offset + 1u == (sums.feature.y & 0xffffu);
  bin = stands_in ? default_bin : offset + (is_high ? 1u : 0u);
  left = cell_from(scanned[stands_in ? place_of_mark(sums.feature, first_cell, 1u) : scan_place(index + 1u)]);
  bool has_rows = stands_in ? sums.low_base.second != sums.high_base.second : left.second != sum_before(index).second;
  left = cell_minus(left, is_high ? sums.high_base : sums.low_base);
  return (has_rows || takes_empty) && bin - (sums.feature.z & 0xffffu) < sums.feature.z >> 16;
}

float screen(Cell left) {
  return fits_32_bits ? screen_small(small, small_sums(left)) : screen_large(rules, node.total, left);
}

// An invocation's *candidates* are numbered by its cell, twice over: the odd ones send the missing rows left.
struct Leaders {
  float first;
  float second;
  u32 candidate;  // the first's
};

Leaders screen_piece(u32 first_cell) {
  Leaders leaders = Leaders(-1.0, -1.0, 0u);
  u32 owner = kNoOwner;
  FeatureSums sums;
  [[dont_unroll]] for (u32 cell = 0u; cell < kOwnCells; ++cell) {
    u32 index = gl_LocalInvocationID.x + cell * kThreads;
    if (owners[index] == kNoOwner) continue;
    if (owners[index] != owner) sums = sums_of_feature(owners[index], first_cell);
    owner = owners[index];
    u32 bin;
    Cell left;
    if (!find_threshold(sums, first_cell, index, bin, left)) continue;
    [[dont_unroll]] for (u32 candidate = 2u * cell;; ++candidate) {
      float screened = screen(left);
      if (screened > leaders.first) leaders.candidate = candidate;
      leaders.second = max(leaders.second, min(leaders.first, screened));
      leaders.first = max(leaders.first, screened);
      if (candidate % 2u != 0u || is_empty(sums.missing)) break;
      left = cell_plus(left, sums.missing);
    }
  }
  return leaders;
}

bool may_win(float screened) { return screened * kScreenMargin >= uintBitsToFloat(best_screen); }

void score_exactly(u32 first_cell, u32 candidate, bool is_screened) {
  u32 index = gl_LocalInvocationID.x + candidate / 2u * kThreads;
  if (owners[index] == kNoOwner) return;
  FeatureSums sums = sums_of_feature(owners[index], first_cell);
  u32 bin;
  Cell left;
  if (!find_threshold(sums, first_cell, index, bin, left)) return;
  if (candidate % 2u != 0u) {
    if (is_empty(sums.missing)) return;
    left = cell_plus(left, sums.missing);
  }
  u32 number = sums.feature.w & ~kSignBit;
  u32 choice = is_empty(sums.missing) ? plain_choice(FeatureLayouts(params.features).at[number], bin)
                                      : 2u * bin + candidate % 2u;
  i32 monotone = FeatureRuleSets(GROWTH.feature_rules).at[number].monotone;
  if (!is_screened && !may_win(screen(left))) return;
  Split split = Split(left, split_score(rules, node, left, rules.lambda_l2, monotone), number, choice);
  if (split.score != kNoScore && is_better(split, best)) best = split;
  atomicMax(best_screen, screen_bits(best.score));
}

void search_piece(u32 first_cell) {
  Leaders leaders = screen_piece(first_cell);
  // One more than the bits, so that 0 means none.
  u32 own_top = floatBitsToUint(leaders.first) + 1u;
  if (may_win(leaders.first)) atomicMax(top_screen, own_top);
  barrier();  // the top screen, before each compares its own; and the reads of the piece
  if (top_screen == 0u) return;
  u32 leader = 1u << leaders.candidate;
  u32 due = own_top == top_screen ? leader : 0u;
  [[dont_unroll]] for (u32 pass = 0u; pass < 2u; ++pass) {
    for (u32 rest = due; rest != 0u; rest &= rest - 1u) score_exactly(first_cell, u32(findLSB(rest)), pass == 0u);
    if (pass == 1u && gl_LocalInvocationID.x == 0u) top_screen = 0u;
    barrier();  // the leader's score, before the others meet it; then the last reads of the piece
    due = (may_win(leaders.second) ? (1u << 2u * kOwnCells) - 1u : may_win(leaders.first) ? leader : 0u) & ~due;
  }
}

void main() {
  warm_growth();
  SearchGroup group = SearchGroups(GROWTH.search_groups).at[part_number()];
  if (!open_child()) return;
  if (gl_LocalInvocationID.x == kThreads - 1u) {
    small = small_screen(rules, node.total);
    fits_32_bits = is_small(node.total, rules.fine);
    takes_empty = GROWTH.rules.extra_trees != 0u;
    top_screen = 0u;
    best_screen = child.best_screen;
  }
  best = no_split();
  is_long = group.feature_count == 1u && group.piece_count > 1u;

  Cell earlier = empty_cell();
  u32 first_cell = group.first_cell;
  uvec2 ahead = uvec2(0u);
  u32 first_step = is_long ? 0u : group.piece_count;
  for (u32 step = first_step; step < 2u * group.piece_count; ++step) {
    bool searches = step >= group.piece_count;
    u32 piece = searches ? step - group.piece_count : step;
    u32 next = piece + 1u < group.piece_count ? piece + 1u : 0u;
    u32 next_cell = ConstU32s(GROWTH.piece_starts).at[group.first_piece + next];
    stage_piece(group.first_piece + piece, first_cell, searches && keeps_cells());
    if (step == first_step) describe_features(group);
    if (next != 0u) {
      // Brings the next piece into the cache.
      gathered_results |= ahead.x | ahead.y;
      u32 at = 4u * min(next_cell + gl_LocalInvocationID.x * kOwnCells, GROWTH.cell_count - 1u);
      ahead.x = U32s(child.sums).at[at];
      if (sibling_sums != 0UL) ahead.y = U32s(sibling_sums).at[at];
    }
    scan_cells(earlier);
    earlier = is_long && next != 0u ? sum_before(kPieceCells) : empty_cell();
    if (searches) {
      search_piece(first_cell);
    } else {
      note_marks(first_cell);
      barrier();  // the reads of this piece, before the next is staged
    }
    first_cell = next_cell;
  }
  enter_best(best);
  close_child();
}
