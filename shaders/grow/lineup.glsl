// Keeps a tree's known splits in the order that one-at-a-time best-first growth would take them.
//
// A new split does not change the order of the old ones. It waits from the moment its parent is taken, and
// is taken just before the first later split that it beats: that place is its *gap*. New splits in one gap go
// by priority. Positions only grow, so a split pushed past max_leaves - 1 is out for good.
#ifndef SHADERS_GROW_LINEUP_GLSL
#define SHADERS_GROW_LINEUP_GLSL

#include "shaders/grow/sort.glsl"

// clang-format off
CONST_ARRAY(OldLineup, KnownSplit, 16);
COHERENT_ARRAY(NewLineup, KnownSplit, 16);
// clang-format on

// The search for a gap skips runs of the lineup by their least priority.
const u32 kRunCount = 128u;

shared u64 run_least[kRunCount];

// The wave's splits, by child. A child without one has the gap kNone.
shared u32 gaps[kThreads];
shared u32 ranks[kThreads];  // among themselves
shared u64 new_priorities[kThreads];
shared u64 new_paths[kThreads];
shared u32 first_positions[kThreads];  // the least that each gap can be; after sort_shared, the children by rank
shared u32 new_count;

// The start of the new lineup stays in shared memory until the selection ends.
const u32 kCachedSplits = 128u;
shared KnownSplit cached_splits[kCachedSplits];
// Of this many children or fewer, each counts those before it, which is quicker than sorting.
const u32 kCountedChildren = 64u;

u64 lineup_address(u32 parity) {
  return GROWTH.lineups + 16UL * (u64(parity * GROWTH.tree_count + GROUP.x) * GROWTH.rules.max_leaves);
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

u32 run_size(u32 split_count) { return max(1u, divide_up(split_count, kRunCount)); }

void summarise_runs(u32 split_count) {
  u32 first = from_top() * run_size(split_count);
  if (first >= split_count) return;
  u64 least = ~0UL;
  [[dont_unroll]] for (u32 i = first; i < min(split_count, first + run_size(split_count)); ++i) {
    least = min(least, old_lineup().at[i].priority);
  }
  run_least[from_top()] = least;
}

// Every invocation offers its child's split, with priority 0 if there is none, a barrier before position_among_all.
void offer_split(u32 split_count, u64 priority, u64 path, u32 first_position) {
  u32 me = gl_LocalInvocationID.x;
  gaps[me] = priority == 0UL ? kNone : split_count;
  ranks[me] = 0u;
  new_priorities[me] = priority;
  new_paths[me] = path;
  first_positions[me] = first_position;
  if (me == 0u) new_count = 0u;
}

// Each of the child's team takes some of the runs.
void find_gap(uvec3 team, u32 split_count) {
  u64 priority = new_priorities[team.x];
  u32 start = first_positions[team.x];
  u32 size = run_size(split_count);
  [[dont_unroll]] for (u32 run = team.y; run * size < split_count; run += team.z) {
    if (run_least[run] > priority) continue;
    [[dont_unroll]] for (u32 i = max(start, run * size); i < min(split_count, (run + 1u) * size); ++i) {
      KnownSplit other = old_lineup().at[i];
      if (other.priority > priority) continue;
      if (other.priority == priority && new_paths[team.x] >= Nodes(GROWTH.nodes).at[other.node].state.path) continue;
      atomicMin(gaps[team.x], i);
      return;
    }
  }
}

bool child_comes_first(u32 a, u32 b) {
  uvec2 gap = uvec2(gaps[a], gaps[b]);
  bool is_ahead = comes_first(new_priorities[a], new_paths[a], new_priorities[b], new_paths[b]);
  return gap.x != gap.y ? gap.x < gap.y : is_ahead;
}

bool sorts_before(u32 a, u32 b) { return child_comes_first(first_positions[a], first_positions[b]); }

void swap_sorted(u32 a, u32 b) {
  u32 child = first_positions[a];
  first_positions[a] = first_positions[b];
  first_positions[b] = child;
}

// The position in the new lineup of the split that this invocation offered. All invocations call it together.
u32 position_among_all(u32 child_count, u32 split_count) {
  u32 me = gl_LocalInvocationID.x;
  uvec3 team = find_team(child_count);
  bool has_split = new_priorities[team.x] != 0UL;
  if (has_split) find_gap(team, split_count);
  if (new_priorities[me] != 0UL) atomicAdd(new_count, 1u);
  barrier();  // the gaps, before they are compared
  if (child_count <= kCountedChildren) {
    u32 before = 0u;
    for (u32 other = team.y; has_split && other < child_count; other += team.z)
      before += child_comes_first(other, team.x) ? 1u : 0u;
    if (before != 0u) atomicAdd(ranks[team.x], before);
  } else {
    first_positions[me] = me;
    sort_shared(child_count);
    ranks[first_positions[me]] = me;
  }
  barrier();  // the ranks, before their children read them
  return gaps[me] + ranks[me];
}

// The number of new splits that come before old position `position`.
u32 new_before(u32 child_count, u32 position) {
  u32 low = 0u;
  if (child_count <= kCountedChildren) {
    [[dont_unroll]] for (u32 first = 0u; first < child_count; first += 16u) {
      [[unroll]] for (u32 i = 0u; i < 16u; ++i) low += gaps[first + i] <= position ? 1u : 0u;
    }
    return low;
  }
  for (u32 high = child_count; low < high;) {
    u32 middle = (low + high) >> 1;
    if (gaps[first_positions[middle]] <= position) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  return low;
}

#endif
