// Moves a node's entries to its children. One workgroup per work item (y).
// In:  the parent's entries; the children's ranges, empty and at the two ends of the parent's.
// Out: the entries of each child that will be read, in the other buffer; their ranges; cleared histograms.
// variants: SUBGROUPS
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/compaction.glsl"
#include "shaders/grow/route.glsl"

// Bit i says that entry i goes left.
u32 sides_by_byte(uvec2 entries[kEntriesPerThread], Route route) {
  bool by_column = params.column_bins != 0UL;
  ConstU8s bytes = ConstU8s(by_column ? params.column_bins + u64(route.column) * ((params.row_count + 3u) & ~3u)
                                      : params.bins + route.column);
  u32 stride = by_column ? 1u : params.row_bytes;
  u32 values[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) values[i] = u32(bytes.at[entries[i].x * stride]);
  u32 sides = 0u;
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) sides |= byte_goes_left(route.test, values[i]) ? 1u << i : 0u;
  return sides;
}

u32 sides_by_bin(ConstUvec2s source, uvec2 chunk, u32 node) {
  u32 feature = ConstNodes(GROWTH.nodes).at[node].feature;
  u32 choice = ConstNodes(GROWTH.nodes).at[node].choice;
  u64 left_bins = GROWTH.node_bins + 4UL * node * GROWTH.category_words;
  u32 sides = 0u;
  for (u32 i = 0u; i < kEntriesPerThread && chunk.x + chunk_offset(i) < chunk.y; ++i) {
    if (row_goes_left(source.at[chunk.x + chunk_offset(i)].x, feature, choice, left_bins)) sides |= 1u << i;
  }
  return sides;
}

void partition_chunk(WaveChild left, WaveChild right, uvec2 chunk) {
  ConstUvec2s source = ConstUvec2s(entries_address(left.tree, left.depth - 1u));
  uvec2 entries[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    u32 at = chunk.x + chunk_offset(i);
    entries[i] = at < chunk.y ? source.at[at] : uvec2(0u);
  }
  start_chunk();
  u32 sides = left.route_column != kNone ? sides_by_byte(entries, Route(left.route_column, left.route_test))
                                         : sides_by_bin(source, chunk, left.parent);
  bool keeps_left = (left.flags & (kChildBuilt | kChildMayGrow)) != 0u;
  bool keeps_right = (right.flags & (kChildBuilt | kChildMayGrow)) != 0u;

  u32 offsets[kEntriesPerThread];
  u32 counts = 0u;
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    bool goes_left = (sides & (1u << i)) != 0u;
    bool kept = entries[i].y != 0u && (goes_left ? keeps_left : keeps_right);
    u32 offset = claim_offset(kept && goes_left, kept && !goes_left, counts);
    offsets[i] = kept ? offset : kNone;
  }
  uvec2 places =
      claim_places(counts, range_address(params.block, left.node) + 4UL, range_address(params.block, right.node));

  Uvec2s target = Uvec2s(entries_address(left.tree, left.depth));
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    if (offsets[i] != kNone) target.at[((sides & (1u << i)) != 0u ? places.x : places.y) + offsets[i]] = entries[i];
  }
}

void main() {
  uvec2 item = ConstUvec2s(GROWTH.partition_items).at[gl_WorkGroupID.y];
  WaveChild left = wave_children(params.step).at[item.x];
  WaveChild right = wave_children(params.step).at[item.x + 1u];
  uvec2 share = share_of(ConstUvec2s(range_address(params.block, left.parent)).at[0], item.y);
  for (u32 first = share.x; first < share.y; first += kChunkEntries) {
    partition_chunk(left, right, uvec2(first, share.y));
  }
  if (params.block != 0u) return;
  if ((left.flags & kChildAccumulates) != 0u) clear_share(left.slot, item.y);
  if ((right.flags & kChildAccumulates) != 0u) clear_share(right.slot, item.y);
}
