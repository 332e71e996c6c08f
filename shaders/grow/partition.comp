// Moves a node's entries to its children. One workgroup per work item (y).
// In:  the parent's entries; the children's ranges, empty and at the two ends of the parent's.
// Out: the entries of each child that will be read, in the other buffer; their ranges; cleared histograms.
// variants: SUBGROUPS SUBGROUPS+STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/compaction.glsl"
#include "shaders/grow/route.glsl"
#include "shaders/grow/warm.glsl"

struct ColumnBytes {
  u64 address;
  u32 stride;
};

ColumnBytes column_bytes(u32 column) {
  if (params.column_bins == 0UL) return ColumnBytes(params.bins + column, params.row_bytes);
  return ColumnBytes(params.column_bins + u64(column) * ((params.row_count + 3u) & ~3u), 1u);
}

// Bit i says that entry i goes left.
u32 sides_by_byte(uvec2 entries[kEntriesPerThread], Route route) {
  ColumnBytes bytes = column_bytes(route.column);
  u32 values[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    values[i] = u32(ConstU8s(bytes.address).at[entries[i].x * bytes.stride]);
  }
  u32 sides = 0u;
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) sides |= byte_goes_left(route.test, values[i]) ? 1u << i : 0u;
  return sides;
}

// Likewise for a split that has no route.
u32 sides_by_bin(uvec2 entries[kEntriesPerThread], ConstUvec2s source, uvec2 chunk, WaveChild child) {
  u64 left_bins = node_bins_address(child.parent);
  FeatureLayout feature = FeatureLayouts(params.features).at[child.feature];
  u32 sides = 0u;
  if (feature.column_count == 0u) {
    for (u32 i = 0u; i < kEntriesPerThread && chunk.x + chunk_offset(i) < chunk.y; ++i) {
      if (row_goes_left(source.at[chunk.x + chunk_offset(i)].x, child.feature, child.choice, left_bins))
        sides |= 1u << i;
    }
    return sides;
  }
  // As row_bin, with the loads of all entries in flight together.
  u32 cells[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) cells[i] = kNone;
  if (feature.column_count == 1u) {
    u32 first_cell = Columns(params.columns).at[feature.first_column].first_cell;
    ColumnBytes bytes = column_bytes(feature.first_column);
    [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
      u32 value = u32(ConstU8s(bytes.address).at[entries[i].x * bytes.stride]);
      cells[i] = value != 0u ? first_cell + value - 1u : kNone;
    }
  } else {
    for (u32 word = feature.first_column / 8u; 8u * word < feature.first_column + feature.column_count; ++word) {
      [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) cells[i] =
          min(cells[i], long_cell(feature, entries[i].x, word));
    }
  }
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    sides |= bin_goes_left(feature, child.choice, left_bins, bin_of_cell(feature, cells[i])) ? 1u << i : 0u;
  }
  return sides;
}

bool keeps_entries(WaveChild child) {
  return (child.flags & kChildMayGrow) != 0u || (child.flags & (kChildBuilt | kChildSifted)) == kChildBuilt;
}

bool needs_clearing(WaveChild child) { return (child.flags & (kChildAccumulates | kChildSifted)) == kChildAccumulates; }

void partition_chunk(WaveChild left, WaveChild right, uvec2 chunk) {
  ConstUvec2s source = ConstUvec2s(entries_address(left.tree, left.depth - 1u));
  uvec2 entries[kEntriesPerThread];
  [[unroll]] for (u32 i = 0u; i < kEntriesPerThread; ++i) {
    u32 at = chunk.x + chunk_offset(i);
    entries[i] = at < chunk.y ? source.at[at] : uvec2(0u);
  }
  start_chunk();
  u32 sides = left.route_column != kNone ? sides_by_byte(entries, Route(left.route_column, left.route_test))
                                         : sides_by_bin(entries, source, chunk, left);
  bool keeps_left = keeps_entries(left);
  bool keeps_right = keeps_entries(right);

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
  warm_growth();
  warm_features();
  warm_wave();
  uvec2 item;
  if (!find_partition_item(item)) return;
  WaveChild left = wave_children(params.step).at[item.x];
  WaveChild right = wave_children(params.step).at[item.x + 1u];
  uvec2 share = share_of(ConstUvec2s(range_address(params.block, left.parent)).at[0], item.y);
  warm(5u, node_bins_address(left.parent), 4u * GROWTH.category_words);
  for (u32 first = share.x; first < share.y; first += kChunkEntries) {
    partition_chunk(left, right, uvec2(first, share.y));
  }
  keep_warm(6u);
  if (params.block != 0u) return;
  if (needs_clearing(left)) clear_share(left.slot, item.y);
  if (needs_clearing(right)) clear_share(right.slot, item.y);
}
