// Finds the best split of two siblings on one categorical feature. One workgroup per feature (x) and pair (y).
// In:  the built child's histogram, and the parent's in the other child's slot.
// Out: the other child's histogram, by subtraction; finalists and their bit sets.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/finalists.glsl"
#include "shaders/grow/sort.glsl"

// A power of two, no less than any categorical feature's bin count.
layout(constant_id = 1) const u32 kMaxSorted = 256u;
const u64 kUnsorted = ~0UL;

shared u64 keys[kMaxSorted];
shared uvec4 partial_sums[kThreads];
shared Split thread_best[kThreads];
shared u32 left_bins[kMaxCategoryBins / 32u];
shared u32 sorted_count;

u32 feature_number;
FeatureLayout feature;
TreeRules rules;
NodeState node;
u64 slot;
Cell default_sums;
Split best;

Cell bin_sums(u32 bin) {
  return bin == feature.default_bin ? default_sums : cell_from(CoherentUvec4s(slot).at[cell_of_bin(feature, bin)]);
}

void find_default_sums() {
  u32 me = gl_LocalInvocationID.x;
  Cell sums = empty_cell();
  for (u32 i = me; i < feature.bin_count - 1u; i += kThreads) {
    sums = cell_plus(sums, cell_from(CoherentUvec4s(slot).at[feature.first_cell + i]));
  }
  partial_sums[me] = words_of(sums);
  barrier();  // the partial sums, before all add them up
  default_sums = node.total;
  for (u32 i = 0u; i < min(kThreads, feature.bin_count); ++i) {
    default_sums = cell_minus(default_sums, cell_from(partial_sums[i]));
  }
}

bool sorts_before(u32 a, u32 b) { return keys[a] < keys[b]; }

void swap_sorted(u32 a, u32 b) {
  u64 key = keys[a];
  keys[a] = keys[b];
  keys[b] = key;
}

// Leaves the bins with too few rows last.
void sort_categories() {
  for (u32 bin = gl_LocalInvocationID.x; bin < sort_size(feature.bin_count); bin += kThreads) {
    keys[bin] = kUnsorted;
    if (bin == 0u || bin >= feature.bin_count) continue;
    Sums sums = sums_of(bin_sums(bin));
    if (sums.count < i64(max(1u, GROWTH.rules.min_category_rows))) continue;
    keys[bin] = category_key(rules, sums, bin);
    atomicAdd(sorted_count, 1u);
  }
  sort_shared(feature.bin_count);
}

u32 sorted_bin(u32 end, u32 index) { return u32(keys[end == 0u ? index : sorted_count - 1u - index]) & 0xffffu; }

// Whether the first `size` bins from `end` are a candidate.
bool sum_prefix(u32 end, u32 size, out Cell left) {
  left = empty_cell();
  u32 last_rows = 0u;
  bool candidate = false;
  for (u32 i = 0u; i < size; ++i) {
    left = cell_plus(left, bin_sums(sorted_bin(end, i)));
    candidate = ends_group(GROWTH.rules, rules, node, left, last_rows);
    if (candidate && GROWTH.rules.extra_trees == 0u) last_rows = count_of(left);
  }
  return candidate;
}

void try_candidates(bool by_subset) {
  u32 sizes = by_subset ? max_subset_length(GROWTH.rules, sorted_count) : feature.bin_count - 1u;
  u32 only = GROWTH.rules.extra_trees != 0u ? 1u + drawn_threshold(rules, node.path, feature_number, sizes) : kNone;
  for (u32 i = gl_LocalInvocationID.x; i < (by_subset ? 2u * sizes : sizes); i += kThreads) {
    u32 size_or_bin = 1u + i % sizes;
    if (only != kNone && size_or_bin != only) continue;
    Split split = Split(empty_cell(), kNoScore, feature_number, subset_choice(i / sizes, size_or_bin));
    if (!by_subset) {
      split.left = bin_sums(size_or_bin);
    } else if (!sum_prefix(i / sizes, size_or_bin, split.left)) {
      continue;
    }
    split.score = split_score(rules, node, split.left, feature_l2(GROWTH.rules, rules, feature), 0);
    if (split.score != kNoScore && is_better(split, best)) best = split;
  }
}

void agree_on_best() {
  u32 me = gl_LocalInvocationID.x;
  thread_best[me] = best;
  for (u32 gap = kThreads / 2u; gap > 0u; gap /= 2u) {
    barrier();  // the previous comparisons, before these
    if (me < gap && is_better(thread_best[me + gap], thread_best[me])) thread_best[me] = thread_best[me + gap];
  }
  barrier();  // the winner, before all read it
  best = thread_best[0];
}

void store_left_bins(u64 address, bool by_subset) {
  for (u32 i = gl_LocalInvocationID.x; i < (by_subset ? best.choice & 0xffffu : 1u); i += kThreads) {
    u32 bin = by_subset ? sorted_bin(best.choice >> 16, i) : best.choice;
    atomicOr(left_bins[bin >> 5], 1u << (bin & 31u));
  }
  barrier();  // every bit, before the words are stored
  for (u32 i = gl_LocalInvocationID.x; i < GROWTH.category_words; i += kThreads) U32s(address).at[i] = left_bins[i];
}

void search_child(u32 child_number, u32 place) {
  WaveChild child = wave_children(params.step).at[child_number];
  if ((child.flags & kChildSearched) == 0u) return;
  node = ConstNodes(GROWTH.nodes).at[child.node].state;
  if (!node_may_use(rules, node, feature_number, place)) return;
  slot = child.slot;
  best = no_split();
  sorted_count = 0u;
  for (u32 i = gl_LocalInvocationID.x; i < GROWTH.category_words; i += kThreads) left_bins[i] = 0u;

  bool by_subset = splits_by_subset(GROWTH.rules, feature);
  find_default_sums();
  if (by_subset) sort_categories();
  try_candidates(by_subset);
  agree_on_best();
  if (best.score == kNoScore) return;
  store_left_bins(finalist_bins_address(child_number, gl_WorkGroupID.x), by_subset);
  if (gl_LocalInvocationID.x == 0u) enter_finalist(child_number, best);
}

void main() {
  WaveChild left = wave_children(params.step).at[2u * gl_WorkGroupID.y];
  Subtraction pair = subtraction_of(left, wave_children(params.step).at[2u * gl_WorkGroupID.y + 1u]);
  feature_number = ConstU32s(GROWTH.search_order).at[GROWTH.numeric_count + gl_WorkGroupID.x];
  feature = FeatureLayouts(params.features).at[feature_number];
  rules = ConstTrees(GROWTH.trees).at[left.tree].rules;
  u32 place = feature_place(GROWTH.rules, rules, feature_number);
  if (place >= GROWTH.rules.features_per_tree) return;

  for (u32 i = gl_LocalInvocationID.x; pair.subtracts && i < feature.bin_count - 1u; i += kThreads) {
    u32 cell = feature.first_cell + i;
    CoherentUvec4s(pair.derived).at[cell] =
        words_of(cell_minus(cell_from(Uvec4s(pair.derived).at[cell]), cell_from(Uvec4s(pair.built).at[cell])));
  }
  for (u32 side = 0u; side < 2u; ++side) {
    exchange_barrier();  // the subtracted cells, and the other side's last reads of shared memory
    search_child(2u * gl_WorkGroupID.y + side, place);
  }
}
