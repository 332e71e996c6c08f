// Keeps a tree's known splits in the order that one-at-a-time best-first growth would take them.
//
// A new split does not change the order of the old ones. It waits from the moment its parent is taken, and
// is taken just before the first later split that it beats: that place is its *gap*. New splits in one gap go
// by priority. Positions only grow, so a split pushed past max_leaves - 1 is out for good.
#ifndef SHADERS_GROW_RANKING_GLSL
#define SHADERS_GROW_RANKING_GLSL

#include "shaders/grow/free_lists.glsl"

// clang-format off
CONST_ARRAY(OldRanking, RankedNode, 16);
COHERENT_ARRAY(NewRanking, RankedNode, 16);
// clang-format on

// The search for a gap skips runs of the ranking by their least priority.
const u32 kRunCount = 128u;

shared u64 run_least[kRunCount];
shared u64 new_priorities[kThreads];
shared u64 new_paths[kThreads];
shared u32 new_gaps[kThreads];
shared u32 sorted_gaps[kThreads];

u64 ranking_address(u32 parity) {
  return GROWTH.rankings + 16UL * (u64(parity * GROWTH.tree_count + gl_WorkGroupID.x) * GROWTH.rules.max_leaves);
}
OldRanking old_ranking() { return OldRanking(ranking_address(params.step)); }
NewRanking new_ranking() { return NewRanking(ranking_address(params.step ^ 1u)); }

u32 run_size(u32 ranked_count) { return max(8u, divide_up(ranked_count, kRunCount)); }

void summarise_runs(u32 ranked_count) {
  u32 first = gl_LocalInvocationID.x * run_size(ranked_count);
  if (first >= ranked_count) return;
  u64 least = ~0UL;
  for (u32 i = first; i < min(ranked_count, first + run_size(ranked_count)); ++i) {
    least = min(least, old_ranking().at[i].priority);
  }
  run_least[gl_LocalInvocationID.x] = least;
}

u32 find_gap(u32 start, u32 ranked_count, u64 priority, u64 path) {
  u32 size = run_size(ranked_count);
  for (u32 run = start / size; run * size < ranked_count; ++run) {
    if (run_least[run] > priority) continue;
    for (u32 i = max(start, run * size); i < min(ranked_count, (run + 1u) * size); ++i) {
      RankedNode other = old_ranking().at[i];
      if (other.priority < priority) return i;
      if (other.priority == priority && path < Nodes(GROWTH.nodes).at[other.node].state.path) return i;
    }
  }
  return ranked_count;
}

// The number of new splits before this invocation's. Children without a split have the gap kNone.
// All invocations call it together.
u32 rank_among_new(u32 child_count, u32 gap, u64 priority, u64 path) {
  u32 me = gl_LocalInvocationID.x;
  new_priorities[me] = priority;
  new_paths[me] = path;
  new_gaps[me] = gap;
  sorted_gaps[me] = kNone;
  barrier();  // all new splits, before each is compared with the others
  u32 rank = 0u;
  if (gap != kNone) {
    for (u32 i = 0u; i < child_count; ++i) {
      u32 other = new_gaps[i];
      if (other < gap || (other == gap && comes_first(new_priorities[i], new_paths[i], priority, path))) ++rank;
    }
    sorted_gaps[rank] = gap;
  }
  barrier();  // the sorted gaps, before old splits are moved
  return rank;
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
bool settle(RankedNode ranked, u32 position) {
  // The children of the last split could never be taken.
  if (ranked.waiting_rows != 0u && position + 2u >= GROWTH.rules.max_leaves) {
    release_slot(ranked.node, Nodes(GROWTH.nodes).at[ranked.node].slot);
    ranked.waiting_rows = 0u;
  }
  if (position + 1u >= GROWTH.rules.max_leaves) {
    release_node(ranked.node);
    return false;
  }
  new_ranking().at[position] = ranked;
  Nodes(GROWTH.nodes).at[ranked.node].position = position;
  return ranked.waiting_rows != 0u;
}

#endif
