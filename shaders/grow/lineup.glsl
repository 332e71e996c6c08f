// Keeps a tree's known splits in the order that one-at-a-time best-first growth would take them.
//
// A new split does not change the order of the old ones. It waits from the moment its parent is taken, and
// is taken just before the first later split that it beats: that place is its *gap*. New splits in one gap go
// by priority. Positions only grow, so a split pushed past max_leaves - 1 is out for good.
#ifndef SHADERS_GROW_LINEUP_GLSL
#define SHADERS_GROW_LINEUP_GLSL

#include "shaders/grow/free_lists.glsl"
#include "shaders/grow/sort.glsl"

// clang-format off
CONST_ARRAY(OldLineup, KnownSplit, 16);
COHERENT_ARRAY(NewLineup, KnownSplit, 16);
// clang-format on

// The search for a gap skips runs of the lineup by their least priority.
const u32 kRunCount = 128u;

shared u64 run_least[kRunCount];
// A new split's gap, the high and low words of its priority, and its child. Those without one have the gap kNone.
shared uvec4 new_splits[kThreads];
shared u64 new_paths[kThreads];  // by child
shared u32 new_positions[kThreads];
shared u32 sorted_gaps[kThreads];

// The start of the new lineup stays in shared memory until the selection ends.
const u32 kCachedSplits = 128u;
shared KnownSplit cached_splits[kCachedSplits];
// Of this many children or fewer, each counts those before it, which is quicker than sorting.
const u32 kCountedChildren = 64u;

// Children take the first invocations, so work that need not wait for theirs takes the last.
u32 from_top() { return kThreads - 1u - gl_LocalInvocationID.x; }

u64 lineup_address(u32 parity) {
  return GROWTH.lineups + 16UL * (u64(parity * GROWTH.tree_count + gl_WorkGroupID.x) * GROWTH.rules.max_leaves);
}
OldLineup old_lineup() { return OldLineup(lineup_address(params.step)); }
NewLineup new_lineup() { return NewLineup(lineup_address(params.step ^ 1u)); }

KnownSplit split_at(u32 position) {
  if (position < kCachedSplits) return cached_splits[position];
  return new_lineup().at[position];
}

void put_split(u32 position, KnownSplit known) {
  if (position < kCachedSplits) {
    cached_splits[position] = known;
  } else {
    new_lineup().at[position] = known;
  }
}

void store_cached_splits(u32 split_count) {
  if (from_top() < min(split_count, kCachedSplits)) new_lineup().at[from_top()] = cached_splits[from_top()];
}

u32 run_size(u32 split_count) { return max(8u, divide_up(split_count, kRunCount)); }

void summarise_runs(u32 split_count) {
  u32 first = from_top() * run_size(split_count);
  if (first >= split_count) return;
  u64 least = ~0UL;
  for (u32 i = first; i < min(split_count, first + run_size(split_count)); ++i) {
    least = min(least, old_lineup().at[i].priority);
  }
  run_least[from_top()] = least;
}

u32 find_gap(u32 start, u32 split_count, u64 priority, u64 path) {
  u32 size = run_size(split_count);
  for (u32 run = start / size; run * size < split_count; ++run) {
    if (run_least[run] > priority) continue;
    for (u32 i = max(start, run * size); i < min(split_count, (run + 1u) * size); ++i) {
      KnownSplit other = old_lineup().at[i];
      if (other.priority < priority) return i;
      if (other.priority == priority && path < Nodes(GROWTH.nodes).at[other.node].state.path) return i;
    }
  }
  return split_count;
}

bool sorts_before(u32 a, u32 b) {
  uvec4 first = new_splits[a];
  uvec4 second = new_splits[b];
  u64 first_order = packUint2x32(uvec2(~first.y, first.x));
  u64 second_order = packUint2x32(uvec2(~second.y, second.x));
  if (first_order != second_order) return first_order < second_order;
  return first.z != second.z ? first.z > second.z : new_paths[first.w] < new_paths[second.w];
}

void swap_sorted(u32 a, u32 b) {
  uvec4 split = new_splits[a];
  new_splits[a] = new_splits[b];
  new_splits[b] = split;
}

// The position of this invocation's split in the new lineup. All invocations call it together.
u32 position_among_all(u32 child_count, u32 gap, u64 priority, u64 path) {
  u32 me = gl_LocalInvocationID.x;
  new_splits[me] = uvec4(gap, u32(priority >> 32), u32(priority), me);
  new_paths[me] = path;
  sorted_gaps[me] = kNone;
  if (child_count <= kCountedChildren) {
    barrier();  // the new splits, before they are compared
    u32 before = 0u;
    for (u32 other = 0u; gap != kNone && other < child_count; ++other) before += sorts_before(other, me) ? 1u : 0u;
    if (gap != kNone) sorted_gaps[before] = gap;
    new_positions[me] = gap + before;
  } else {
    sort_shared(child_count);
    sorted_gaps[me] = new_splits[me].x;
    new_positions[new_splits[me].w] = new_splits[me].x + me;
  }
  barrier();  // the positions, before their children read them
  return new_positions[me];
}

// The number of new splits that come before old position `position`.
u32 new_before(u32 child_count, u32 position) {
  u32 low = 0u;
  for (u32 high = child_count; low < high;) {
    u32 middle = (low + high) >> 1;
    if (sorted_gaps[middle] <= position) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  return low;
}

// Puts a split at its new position, or drops it. Returns whether it waits there to be expanded.
bool settle(KnownSplit known, u32 position) {
  // The children of the last split could never be taken.
  if (known.waiting_rows != 0u && position + 2u >= GROWTH.rules.max_leaves) {
    release_slot(known.node, Nodes(GROWTH.nodes).at[known.node].slot);
    known.waiting_rows = 0u;
  }
  if (position + 1u >= GROWTH.rules.max_leaves) {
    release_node(known.node);
    return false;
  }
  put_split(position, known);
  Nodes(GROWTH.nodes).at[known.node].position = position;
  return known.waiting_rows != 0u;
}

#endif
