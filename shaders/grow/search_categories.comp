// Finds a child's best split on one categorical feature. One workgroup per child (x) and feature (y).
// In:  the child's histogram, or its parent's and its sibling's.
// Out: the child's histogram, by subtraction; finalists and their bit sets.
//
// Only the two ends of the order of categories are candidates. So of many keys, those in the middle are first sifted
// out, and each of the rest finds its place by counting the keys below it.
// variants: STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/searched_child.glsl"

const u32 kScannedCells = kThreads;
#include "shaders/grow/cell_scan.glsl"

// A multiple of kThreads, no less than any categorical feature's bin count.
layout(constant_id = 1) const u32 kMostBins = 256u;
const u32 kOwnBins = kMostBins / kThreads;
const u64 kNoKey = ~0UL;
const u32 kSieveBuckets = 64u;
// Half of the workgroup takes the prefixes from each end.
const u32 kEndThreads = kThreads / 2u;

shared u64 keys[kMostBins];
shared u32 sorted_bins[kMostBins];
// The high word of each bucket's least key, and then of its greatest, inverted.
shared u32 bucket_ends[2u * kSieveBuckets];
shared u32 sieve_bounds[2];
shared u32 key_count;
shared u32 kept_count;
shared u32 prefix_rows[kThreads];  // 0 for a prefix that is too small
shared u32 left_bins[kMostBins / 32u];
shared uvec4 default_sums;

u32 feature_number;
FeatureLayout feature;

Cell bin_sums(u32 bin) {
  return bin == feature.default_bin ? cell_from(default_sums) : load_cell(cell_of_bin(feature, bin));
}

void clear_shared() {
  u32 me = gl_LocalInvocationID.x;
  for (u32 i = me; i < 2u * kSieveBuckets; i += kThreads) bucket_ends[i] = kNone;
  if (me < kMostBins / 32u) left_bins[me] = 0u;
  if (me < 2u) sieve_bounds[me] = 0u;
  if (me == 0u) {
    key_count = 0u;
    kept_count = 0u;
  }
}

// This also brings the cells into the cache, several at a time.
void find_default_sums() {
  Cell sums = empty_cell();
  const u32 kBatch = kOwnBins < 4u ? kOwnBins : 4u;
  for (u32 first = 0u; first + 1u < feature.bin_count; first += kBatch * kThreads) {
    Cell cells[kBatch];
    LOAD_CELLS(cells, kBatch, feature.first_cell + first, feature.first_cell + feature.bin_count - 2u)
    [[unroll]] for (u32 i = 0u; i < kBatch; ++i) {
      if (first + gl_LocalInvocationID.x + i * kThreads + 1u < feature.bin_count) sums = cell_plus(sums, cells[i]);
    }
  }
  put_cell(gl_LocalInvocationID.x, sums);
  scan_cells(empty_cell());
  if (gl_LocalInvocationID.x == 0u) default_sums = words_of(cell_minus(node.total, sum_before(kThreads)));
  barrier();  // the default bin's sums, before they are read
}

void make_keys() {
  [[dont_unroll]] for (u32 bin = gl_LocalInvocationID.x; bin < feature.bin_count; bin += kThreads) {
    keys[bin] = kNoKey;
    Sums sums = sums_of(bin_sums(bin));
    if (bin == 0u || sums.count < i64(max(1u, GROWTH.rules.min_category_rows))) continue;
    u64 key = category_key(rules, sums, bin);
    keys[bin] = key;
    atomicAdd(key_count, 1u);
    if (feature.bin_count <= 2u * kSieveBuckets) continue;
    atomicMin(bucket_ends[bin % kSieveBuckets], u32(key >> 32));
    atomicMin(bucket_ends[kSieveBuckets + bin % kSieveBuckets], ~u32(key >> 32));
  }
  barrier();  // the keys and their count, before they are sifted
}

// At least `wanted` keys are at or below the wanted-th lowest of the buckets' least keys; likewise at the other end.
uvec2 find_sieve_bounds(u32 wanted) {
  if (key_count <= 2u * kSieveBuckets || wanted > kSieveBuckets) return uvec2(kNone);
  for (u32 i = gl_LocalInvocationID.x; i < 2u * kSieveBuckets; i += kThreads) {
    u32 end = i / kSieveBuckets;
    u32 own = bucket_ends[i];
    u32 below = 0u;
    for (u32 other = 0u; other < kSieveBuckets; ++other)
      below += bucket_ends[end * kSieveBuckets + other] < own ? 1u : 0u;
    if (below < wanted) atomicMax(sieve_bounds[end], own);
  }
  barrier();  // the bounds, before keys meet them
  return uvec2(sieve_bounds[0], sieve_bounds[1]);
}

// The first and last `wanted` of the kept_count sorted_bins are those of the whole order.
void sort_ends(u32 wanted) {
  u64 own[kOwnBins];
  [[unroll]] for (u32 i = 0u; i < kOwnBins; ++i) {
    u32 bin = gl_LocalInvocationID.x + i * kThreads;
    own[i] = bin < feature.bin_count ? keys[bin] : kNoKey;
  }
  uvec2 bounds = find_sieve_bounds(wanted);
  barrier();  // the reads of the keys, before the kept ones move up
  [[unroll]] for (u32 i = 0u; i < kOwnBins; ++i) {
    u32 high = u32(own[i] >> 32);
    if (own[i] != kNoKey && (high <= bounds.x || ~high <= bounds.y)) keys[atomicAdd(kept_count, 1u)] = own[i];
  }
  barrier();  // the kept keys, before they are compared
  u32 count = kept_count;
  for (u32 i = gl_LocalInvocationID.x; i < count; i += kThreads) {
    u64 key = keys[i];
    u32 below = 0u;
    for (u32 other = 0u; other < count; ++other) below += keys[other] < key ? 1u : 0u;
    sorted_bins[below] = u32(key) & 0xffffu;
  }
  barrier();  // the order, before prefixes follow it
}

u32 sorted_bin(u32 end, u32 index) { return sorted_bins[end == 0u ? index : kept_count - 1u - index]; }

// What an end's prefixes carry from one turn to the next: their sums, and the rows of the last that was a candidate.
Cell earlier_sums;
u32 last_rows;

// Whether this invocation's prefix, among those from `first` bins on, is a candidate. All call it together.
bool sum_prefix(u32 first, u32 size_count, out Cell left) {
  u32 me = gl_LocalInvocationID.x;
  u32 start = me - me % kEndThreads;
  u32 index = first + me - start;
  put_cell(me, index < size_count ? bin_sums(sorted_bin(me / kEndThreads, index)) : empty_cell());
  scan_cells(empty_cell());
  earlier_sums = cell_minus(earlier_sums, sum_before(start));
  left = cell_plus(earlier_sums, sum_before(me + 1u));
  earlier_sums = cell_plus(earlier_sums, sum_before(start + kEndThreads));
  prefix_rows[me] = is_large_enough(rules, sums_of(left)) ? count_of(left) : 0u;
  barrier();  // every prefix's rows, before groups are formed

  // A prefix that leaves too few rows on the right is followed by no candidate, so that part of ends_group can wait.
  u32 own_last_rows = last_rows;
  u32 end = GROWTH.rules.extra_trees != 0u ? start : start + min(kEndThreads, size_count - first);
  u32 least_rows = GROWTH.rules.min_group_rows;
  for (u32 i = start; i < end; i += 4u) {
    uvec4 rows = uvec4(prefix_rows[i], prefix_rows[i + 1u], prefix_rows[i + 2u], prefix_rows[i + 3u]);
    [[unroll]] for (u32 k = 0u; k < 4u; ++k) {
      own_last_rows = i + k == me ? last_rows : own_last_rows;
      last_rows = rows[k] != 0u && rows[k] - last_rows >= least_rows ? rows[k] : last_rows;
    }
  }
  return ends_group(GROWTH.rules, rules, node, left, own_last_rows);
}

Split try_candidates(bool by_subset, u32 size_count) {
  u32 me = gl_LocalInvocationID.x;
  u32 only = GROWTH.rules.extra_trees != 0u ? drawn_threshold(rules, node.path, feature_number, size_count) : kNone;
  Split best = no_split();
  earlier_sums = empty_cell();
  last_rows = 0u;
  for (u32 first = 0u; first < size_count; first += by_subset ? kEndThreads : kThreads) {
    u32 index = first + (by_subset ? me % kEndThreads : me);
    bool is_candidate = index < size_count && (only == kNone || index == only);
    Split split =
        Split(empty_cell(), kNoScore, feature_number, subset_choice(by_subset ? me / kEndThreads : 0u, index + 1u));
    if (by_subset) {
      bool ends = sum_prefix(first, size_count, split.left);
      is_candidate = is_candidate && ends;
    } else if (is_candidate) {
      split.left = bin_sums(index + 1u);
    }
    if (is_candidate) split.score = split_score(rules, node, split.left, feature_l2(GROWTH.rules, rules, feature), 0);
    if (split.score != kNoScore && is_better(split, best)) best = split;
  }
  return best;
}

void store_left_bins(bool by_subset, u32 choice) {
  for (u32 i = gl_LocalInvocationID.x; i < (by_subset ? choice & 0xffffu : 1u); i += kThreads) {
    u32 bin = by_subset ? sorted_bin(choice >> 16, i) : choice;
    atomicOr(left_bins[bin >> 5], 1u << (bin & 31u));
  }
  barrier();  // every bit, before the words are stored
  u32 word = gl_LocalInvocationID.x;
  if (word >= GROWTH.category_words) return;
  U32s(finalist_bins_address(child_number(), part_number())).at[word] = word < kMostBins / 32u ? left_bins[word] : 0u;
}

void search_feature() {
  bool by_subset = splits_by_subset(GROWTH.rules, feature);
  clear_shared();
  find_default_sums();
  u32 size_count = feature.bin_count - 1u;
  if (by_subset) {
    make_keys();
    size_count = max_subset_length(GROWTH.rules, key_count);
    sort_ends(size_count);
  }
  Split best = try_candidates(by_subset, size_count);
  enter_best(best);
  if (best_choice() != kNone) store_left_bins(by_subset, best_choice());
}

void main() {
  warm_growth();
  if (!open_child()) return;
  feature_number = ConstU32s(GROWTH.search_order).at[GROWTH.numeric_count + part_number()];
  feature = FeatureLayouts(params.features).at[feature_number];
  if (GROWTH.limits_features == 0u || child_may_use(feature_number)) search_feature();
  for (u32 offset = gl_LocalInvocationID.x; keeps_cells() && offset + 1u < feature.bin_count; offset += kThreads) {
    Uvec4s(child.slot).at[feature.first_cell + offset] = words_of(load_cell(feature.first_cell + offset));
  }
  close_child();
}
