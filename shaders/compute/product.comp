// An exact product of integer matrices for each group of rows. The grid is runs of rows by squares of the result.
//
// A workgroup first puts each group's rows together. Every *crew* of 16 invocations then takes an equal part of that
// order, with a column of the square in each one's registers, and adds to memory only where the group changes:
//
//   groups:  2 0 2 2 1 0 2 2
//   order:   2 2 2 2 | 2 0 0 1     two crews: the first adds to memory once, and the second three times
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"
// variants: INT64_ATOMICS

#include "shaders/compute/product.h"

const u32 kThreads = kProductSide * kProductSide;
layout(local_size_x = kThreads) in;
PARAMS(ProductParams);

// Groups that share a bucket mingle in the order, which costs time but changes no sum.
const u32 kBuckets = 1024u;
shared u32 buckets[kBuckets];        // first their sizes, and then their next places
shared u32 order[kMostProductRows];  // | group: 16 | row of the run: 16 |
shared u32 order_size;

i64 sums[kProductSide];

u32 group_of(u32 row) { return params.groups == 0UL ? 0u : u32(ConstU16s(params.groups).at[row]); }

void order_rows(u32 first_row, u32 count) {
  u32 thread = gl_LocalInvocationID.x;
  for (u32 bucket = thread; bucket < kBuckets; bucket += kThreads) buckets[bucket] = 0u;
  if (thread == 0u) order_size = 0u;
  barrier();  // the zeros, before the counts
  for (u32 row = thread; row < count; row += kThreads) {
    u32 group = group_of(first_row + row);
    if (group < params.group_count) atomicAdd(buckets[group % kBuckets], 1u);
  }
  barrier();  // the counts, before they become places
  for (u32 bucket = thread; bucket < kBuckets; bucket += kThreads) {
    if (buckets[bucket] != 0u) buckets[bucket] = atomicAdd(order_size, buckets[bucket]);
  }
  barrier();  // the places, before rows take them
  for (u32 row = thread; row < count; row += kThreads) {
    u32 group = group_of(first_row + row);
    if (group < params.group_count) order[atomicAdd(buckets[group % kBuckets], 1u)] = (group << 16) | row;
  }
  barrier();  // the order, before it is read
}

void hand_over(u32 group, u32 first_line, u32 column) {
  u64 address =
      params.sums + 8UL * ((wide_product(group, params.left_width) + first_line) * params.right_width + column);
  [[unroll]] for (u32 line = 0u; line < kProductSide; ++line) {
    if (sums[line] != 0 && (params.lower_only == 0u || column <= first_line + line))
      atomic_add_64(address + 8UL * line * params.right_width, sums[line]);
    sums[line] = i64(0);
  }
}

void main() {
  u32 first_row = gl_WorkGroupID.x * params.rows_per_workgroup;
  order_rows(first_row, min(params.rows_per_workgroup, params.row_count - first_row));

  u32 crew = gl_LocalInvocationID.x / kProductSide;
  u32 column = gl_WorkGroupID.y * kProductSide + gl_LocalInvocationID.x % kProductSide;
  u32 first_line = gl_WorkGroupID.z * kProductSide;
  u32 place = crew * order_size / kProductSide;
  u32 end = (crew + 1u) * order_size / kProductSide;
  if (column >= params.right_width || place == end) return;

  [[unroll]] for (u32 line = 0u; line < kProductSide; ++line) sums[line] = i64(0);
  u32 group = order[place] >> 16;
  for (; place < end; ++place) {
    u32 row = first_row + (order[place] & 0xffffu);
    if (order[place] >> 16 != group) hand_over(group, first_line, column);
    group = order[place] >> 16;
    ConstI32s left = ConstI32s(params.left + 4UL * (wide_product(row, params.left_width) + first_line));
    i64 right = i64(ConstI32s(params.right + 4UL * wide_product(row, params.right_width)).at[column]);
    [[unroll]] for (u32 line = 0u; line < kProductSide; ++line) {
      if (first_line + line < params.left_width) sums[line] += i64(left.at[line]) * right;
    }
  }
  hand_over(group, first_line, column);
}
