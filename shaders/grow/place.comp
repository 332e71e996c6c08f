// Walks each row of a block down a finished tree. One workgroup per run of rows (x) and tree (y).
// In:  branches, bins; gradients, unless their address is 0.
// Out: leaves; leaf_sums of the rows in the bag, added to.
//
// Rows are read in their own order, which costs less than following the partition's scattered rows, and
// serves rows outside the bag and other sets alike.
// variants: INT64_ATOMICS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/route.glsl"
#include "shaders/grow/warm.glsl"

// A power of two. Branches and leaves past it are reached in device memory.
layout(constant_id = 1) const u32 kCached = 1024u;
layout(constant_id = 2) const u32 kRowsPerThread = 2u;

// clang-format off
CONST_ARRAY(ConstBranches, DeviceBranch, 16);
// clang-format on

// A Route, then the left and right child.
shared uvec4 routes[kCached];
// The low and high words of gradient sums, then of hessian sums. Small trees keep several copies of each leaf,
// so that neighbouring lanes seldom add to one address.
shared u32 sums[4u * kCached];

u64 first_branch;
u32 copy_bits;

ConstBranches tree_branches() { return ConstBranches(GROWTH.branches + 48UL * first_branch); }

i32 next_node(u32 row, i32 node) {
  uvec4 route = u32(node) < kCached ? routes[node] : uvec4(kNone);
  if (route.x != kNone) return i32(byte_goes_left(route.y, row_byte(row, route.x)) ? route.z : route.w);
  DeviceBranch branch = tree_branches().at[node];
  u64 left_bins = GROWTH.branch_bins + 4UL * (first_branch + u32(node)) * GROWTH.category_words;
  return row_goes_left(row, branch.feature, branch.choice, left_bins) ? branch.left : branch.right;
}

void add_to_leaf(u32 leaf, u32 word, i64 value) {
  if (leaf >= kCached) {
    atomic_add_64(GROWTH.leaf_sums + 16UL * (first_branch + leaf) + 4u * word, value);
    return;
  }
  u32 at = (leaf << copy_bits) | (gl_LocalInvocationID.x & ((1u << copy_bits) - 1u));
  uvec2 halves = unpackUint2x32(u64(value));
  if (atomicAdd(sums[word * kCached + at], halves.x) > ~halves.x) halves.y += 1u;
  SHARED_ADD(sums[(word + 1u) * kCached + at], halves.y);
}

void place_rows(u32 first, u32 end, i32 root, Shifts shifts) {
  u32 tree_start = gl_WorkGroupID.y * params.row_count;
  GradientPair pairs[kRowsPerThread];
  i32 nodes[kRowsPerThread];
  [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
    u32 row = first + i * kThreads;
    nodes[i] = row < end ? root : -1;
    pairs[i] = GradientPair(0u, kOutOfBag);
    if (row < end && params.gradients != 0UL) pairs[i] = load_pair(params.gradients, tree_start + row);
  }
  for (bool moving = true; moving;) {
    moving = false;
    [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
      if (nodes[i] >= 0) nodes[i] = next_node(first + i * kThreads, nodes[i]);
      moving = moving || nodes[i] >= 0;
    }
  }
  [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
    u32 leaf = u32(~nodes[i]);
    if (first + i * kThreads < end) U16s(params.leaves).at[tree_start + first + i * kThreads] = u16(leaf);
    if (pairs[i].hessian == kOutOfBag) continue;
    add_to_leaf(leaf, 0u, wide_value(pairs[i].gradient, shifts.gradient));
    add_to_leaf(leaf, 2u, wide_value(pairs[i].hessian, shifts.hessian));
  }
}

void store_sums(u32 leaf_count) {
  for (u32 i = gl_LocalInvocationID.x; i < 2u * min(leaf_count, kCached); i += kThreads) {
    u32 word = 2u * (i & 1u);
    u64 total = 0UL;
    for (u32 copy = 0u; copy < (1u << copy_bits); ++copy) {
      u32 at = ((i >> 1) << copy_bits) | ((copy + i) & ((1u << copy_bits) - 1u));
      total += packUint2x32(uvec2(sums[word * kCached + at], sums[(word + 1u) * kCached + at]));
    }
    if (total != 0UL) atomic_add_64(GROWTH.leaf_sums + 16UL * first_branch + 8u * i, i64(total));
  }
}

void main() {
  warm_growth();
  warm(1u, params.features, 32u * GROWTH.rules.feature_count);
  u32 tree = gl_WorkGroupID.y;
  if (ConstTrees(GROWTH.trees).at[tree].finished == 0u) return;
  u32 branch_count = ConstTrees(GROWTH.trees).at[tree].split_count;
  first_branch = u64(tree) * GROWTH.rules.max_leaves;
  copy_bits = u32(clamp(top_bit(kCached) - top_bit(branch_count) - 1, 0, 5));
  for (u32 i = gl_LocalInvocationID.x; i < kCached; i += kThreads) {
    [[unroll]] for (u32 word = 0u; word < 4u; ++word) sums[word * kCached + i] = 0u;
    if (i >= branch_count) continue;
    DeviceBranch branch = tree_branches().at[i];
    Route route = route_of(branch.feature, branch.choice);
    routes[i] = uvec4(route.column, route.test, branch.left, branch.right);
  }
  barrier();  // the routes and cleared sums, before rows use them

  Shifts shifts = ConstTrees(GROWTH.trees).at[tree].rules.wide;
  u32 first = gl_WorkGroupID.x * params.rows_per_group;
  u32 end = min(params.row_count, first + params.rows_per_group);
  for (u32 row = first + gl_LocalInvocationID.x; row < end; row += kThreads * kRowsPerThread) {
    place_rows(row, end, branch_count == 0u ? -1 : 0, shifts);
  }
  barrier();  // every row's sums, before they are stored
  if (params.gradients != 0UL) store_sums(branch_count + 1u);
  keep_warm(2u);
}
