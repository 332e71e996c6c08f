// Gives the entries of a workgroup places in a left run that grows up and a right run that grows down.
// Workgroups and subgroups take their places in any order. No sum depends on the order of rows, and runs of
// neighbouring rows stay together, which is what memory traffic needs.
#ifndef SHADERS_GROW_COMPACTION_GLSL
#define SHADERS_GROW_COMPACTION_GLSL

#include "shaders/grow/growth.glsl"

layout(constant_id = 1) const u32 kEntriesPerThread = 8u;
const u32 kChunkEntries = kThreads * kEntriesPerThread;

// Counts are packed as left | right << 16.
shared u32 chunk_counts;
shared uvec2 chunk_starts;

// Which entry of the chunk this invocation takes at `step`: 32 neighbours stay on one run of entries.
u32 chunk_offset(u32 step) {
  return ((gl_LocalInvocationID.x >> 5) * kEntriesPerThread + step) * 32u + (gl_LocalInvocationID.x & 31u);
}

void start_chunk() {
  if (gl_LocalInvocationID.x == 0u) chunk_counts = 0u;
  barrier();  // the cleared counts, before any is added
}

// The entry's offset among those of its side that `counts` has counted. All invocations call it together.
u32 claim_offset(bool left, bool right, inout u32 counts) {
  u32 offset = left ? counts & 0xffffu : counts >> 16;
#ifdef SUBGROUPS
  uvec4 lefts = subgroupBallot(left);
  uvec4 rights = subgroupBallot(right);
  counts += subgroupBallotBitCount(lefts) + (subgroupBallotBitCount(rights) << 16);
  return offset + subgroupBallotExclusiveBitCount(left ? lefts : rights);
#else
  counts += (left ? 1u : 0u) + (right ? 0x10000u : 0u);
  return offset;
#endif
}

// Moves the two cursors, and returns the places that this invocation's left and right offsets count from.
uvec2 claim_places(u32 counts, u64 left_cursor, u64 right_cursor) {
  u32 before = 0u;
#ifdef SUBGROUPS
  if (subgroupElect()) before = atomicAdd(chunk_counts, counts);
  before = subgroupBroadcastFirst(before);
#else
  before = atomicAdd(chunk_counts, counts);
#endif
  barrier();  // every count, before the totals are claimed
  u32 lefts = chunk_counts & 0xffffu;
  u32 rights = chunk_counts >> 16;
  if (gl_LocalInvocationID.x == 0u && lefts != 0u) chunk_starts.x = atomicAdd(U32s(left_cursor).at[0], lefts);
  if (gl_LocalInvocationID.x == 1u && rights != 0u) {
    chunk_starts.y = atomicAdd(U32s(right_cursor).at[0], 0u - rights) - rights;
  }
  barrier();  // the chunk's starts, before all read them
  return chunk_starts + uvec2(before & 0xffffu, before >> 16);
}

#endif
