// Sums a node's entries by cell. One workgroup per tile of 16 dense columns (x) and work item (y).
// In:  entries, bins.
// Out: the tile's cells of the child's histogram: added to if it accumulates, otherwise overwritten.
//
// A counter is two 32-bit words in shared memory, packed like a Cell: the biased gradient with the count's
// low bits above it, and the hessian overlapped by the count. Every 2^kDrainBits rows, before they can become
// ambiguous, counters drain into registers. The words lie as [byte][word][column], and the 32 lanes of a
// run each start at their own column and word, so no two touch one bank however the bytes are distributed.
// variants: INT64_ATOMICS INT64_ATOMICS+STACKED
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/grow/route.glsl"
#include "shaders/grow/warm.glsl"

layout(constant_id = 1) const u32 kRowsPerThread = 2u;
layout(constant_id = 2) const u32 kGradientBits = 16u;  // with the sign
// At most (64 - kGradientBits - hessian bits) / 3, and a whole number of steps.
layout(constant_id = 3) const u32 kDrainBits = 11u;
layout(constant_id = 4) const bool kMaySift = false;

const u32 kStepRows = kThreads * kRowsPerThread;
const u32 kOwnedCells = 256u * kTileColumns / kThreads;
const u32 kBias = 1u << (kGradientBits - 1u);
const u32 kLowCountShift = kGradientBits + kDrainBits;
const u32 kCountShift = 32u - kDrainBits;

shared u32 counters[256u * 2u * kTileColumns];

// Biased gradient, hessian and count of the cells that this invocation drains.
uvec3 owned[kOwnedCells];

WaveChild child;
bool is_left;

bool is_sifted() { return kMaySift && (child.flags & kChildSifted) != 0u; }

ConstUvec2s source_entries() { return ConstUvec2s(entries_address(child.tree, child.depth - (is_sifted() ? 1u : 0u))); }

bool is_of_child(u32 row) {
  if (!is_sifted()) return true;
  if (child.route_column != kNone)
    return byte_goes_left(child.route_test, row_byte(row, child.route_column)) == is_left;
  return row_goes_left(row, child.feature, child.choice, node_bins_address(child.parent)) == is_left;
}

// Within the invocation's column. Offset 255 is byte 0, which is no cell.
u32 owned_offset(u32 i) { return (gl_LocalInvocationID.x >> 4) + i * (kThreads >> 4); }

void add_row(uvec4 bytes, u32 narrow) {
  u32 lane = gl_LocalInvocationID.x & 31u;
  uvec2 words = uvec2(u32(narrow_gradient(narrow)) + kBias + (1u << kLowCountShift),
                      narrow_hessian(narrow) + (1u << kCountShift));
  if ((lane & 16u) != 0u) words = words.yx;
  if ((lane & 4u) != 0u) bytes = bytes.yxwz;
  if ((lane & 8u) != 0u) bytes = bytes.zwxy;
  u32 turn = 8u * (lane & 3u);
  bytes = (bytes >> turn) | (bytes << ((32u - turn) & 31u));
  [[unroll]] for (u32 i = 0u; i < kTileColumns; ++i) {
    u32 start = ((lane & 28u) | ((lane + i) & 3u)) ^ (i & 12u);
    u32 at = (((bytes[i >> 2] >> (8u * (i & 3u))) & 255u) << 5) | start;
    SHARED_ADD(counters[at], words.x);
    SHARED_ADD(counters[at ^ 16u], words.y);
  }
}

void drain(bool clear) {
  barrier();  // all adds, before counters are read
  u32 lane = gl_LocalInvocationID.x & 31u;
  [[unroll]] for (u32 i = 0u; i < kOwnedCells; ++i) {
    u32 at = ((owned_offset(i) + 1u) & 255u) * 32u + lane;
    uvec2 words = uvec2(counters[at], counters[at ^ 16u]);
    if (clear) {
      counters[at] = 0u;
      counters[at ^ 16u] = 0u;
    }
    if ((lane & 16u) != 0u) words = words.yx;
    u32 overlap = ((words.y >> kCountShift) - (words.x >> kLowCountShift)) & ((1u << (32u - kLowCountShift)) - 1u) &
                  ((1u << kDrainBits) - 1u);
    u32 hessian = (words.y & ((1u << kCountShift) - 1u)) + (overlap << kCountShift);
    // A full count wraps to 0; only an empty counter has no hessian.
    u32 count = hessian == 0u ? 0u : ((words.y - hessian - 1u) >> kCountShift) + 1u;
    owned[i] += uvec3(words.x & ((1u << kLowCountShift) - 1u), hessian, count);
  }
  if (clear) barrier();  // the cleared counters, before the next adds
}

void load_entries(ConstUvec2s source, u32 first, u32 end, out uvec2 entries[kRowsPerThread]) {
  [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
    u32 at = first + i * kThreads + gl_LocalInvocationID.x;
    entries[i] = at < end ? source.at[at] : uvec2(0u);
  }
}

void load_bytes(uvec2 entries[kRowsPerThread], out uvec4 bytes[kRowsPerThread]) {
  [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
    bytes[i] = ConstUvec4s(params.bins).at[entries[i].x * (params.row_bytes >> 4) + GROUP.x];
  }
}

// Entries are loaded two steps ahead and their bytes one, so that loads stay in flight across the drains.
void sum_rows(ConstUvec2s source, u32 first, u32 end) {
  uvec2 entries[kRowsPerThread];
  uvec2 next_entries[kRowsPerThread];
  uvec4 bytes[kRowsPerThread];
  load_entries(source, first, end, entries);
  load_entries(source, first + kStepRows, end, next_entries);
  [[unroll]] for (u32 i = 0u; i < kOwnedCells; ++i) {
    owned[i] = uvec3(0u);
    counters[gl_LocalInvocationID.x + 2u * i * kThreads] = 0u;
    counters[gl_LocalInvocationID.x + (2u * i + 1u) * kThreads] = 0u;
  }
  load_bytes(entries, bytes);
  barrier();  // the cleared counters, before the first adds
  for (u32 at = first; at < end; at += kStepRows) {
    if (at != first && ((at - first) & ((1u << kDrainBits) - 1u)) == 0u) drain(true);
    uvec4 next_bytes[kRowsPerThread];
    uvec2 later_entries[kRowsPerThread];
    load_bytes(next_entries, next_bytes);
    load_entries(source, at + 2u * kStepRows, end, later_entries);
    [[unroll]] for (u32 i = 0u; i < kRowsPerThread; ++i) {
      if (entries[i].y != 0u && is_of_child(entries[i].x)) add_row(bytes[i], entries[i].y);
      entries[i] = next_entries[i];
      bytes[i] = next_bytes[i];
      next_entries[i] = later_entries[i];
    }
  }
  drain(false);
}

void store_cells(Column column) {
  [[unroll]] for (u32 i = 0u; i < kOwnedCells; ++i) {
    if (owned_offset(i) >= column.cell_count) continue;
    u32 index = column.first_cell + owned_offset(i);
    Cell cell = make_cell(i64(u64(owned[i].x)) - i64(wide_product(owned[i].z, kBias)), u64(owned[i].y), owned[i].z);
    if ((child.flags & kChildAccumulates) == 0u) {
      Uvec4s(child.sums).at[index] = words_of(cell);
    } else if (owned[i].z != 0u) {
      add_to_cell(child.sums, index, cell);
    }
  }
}

// Adds to the 64-bit number whose low word is counters[at].
void add_to_words(u32 at, u64 value) {
  uvec2 halves = unpackUint2x32(value);
  if (atomicAdd(counters[at], halves.x) > ~halves.x) halves.y += 1u;
  SHARED_ADD(counters[at + 8u], halves.y);
}

// Fine pairs need a whole Cell for a counter, so half of the tile is summed at a time, as [byte][word][column].
void sum_fine_rows(uvec2 share, u32 first_column) {
  for (u32 at = gl_LocalInvocationID.x; at < 256u * 32u; at += kThreads) counters[at] = 0u;
  barrier();  // the cleared counters, before the first adds
  for (u32 at = share.x + gl_LocalInvocationID.x; at < share.y; at += kThreads) {
    uvec2 entry = source_entries().at[at];
    if (!is_of_child(entry.x)) continue;
    u64 bytes = ConstU64s(params.bins).at[(entry.x * params.row_bytes + first_column) >> 3];
    Cell cell = cell_of_fine(entry.y);
    [[dont_unroll]] for (u32 i = 0u; i < 8u; ++i) {
      u32 column = (gl_LocalInvocationID.x + i) & 7u;
      u32 code = u32(bytes >> (8u * column)) & 255u;
      if (code == 0u) continue;
      add_to_words(code * 32u + column, cell.first);
      add_to_words(code * 32u + column + 16u, cell.second);
    }
  }
  barrier();  // all adds, before counters are read
  u32 column_number = first_column + (gl_LocalInvocationID.x & 7u);
  Column column = Column(0u, 0u);
  if (column_number < GROWTH.column_count) column = Columns(params.columns).at[column_number];
  for (u32 offset = gl_LocalInvocationID.x >> 3; offset < column.cell_count; offset += kThreads >> 3) {
    u32 at = (offset + 1u) * 32u + (gl_LocalInvocationID.x & 7u);
    Cell cell = cell_from(uvec4(counters[at], counters[at + 8u], counters[at + 16u], counters[at + 24u]));
    if ((child.flags & kChildAccumulates) == 0u) {
      Uvec4s(child.sums).at[column.first_cell + offset] = words_of(cell);
    } else if (!is_empty(cell)) {
      add_to_cell(child.sums, column.first_cell + offset, cell);
    }
  }
  barrier();  // those reads, before counters are cleared
}

void main() {
  warm_growth();
  if (kMaySift) {
    warm_features();
    warm_wave();
  }
  uvec2 item;
  if (!find_histogram_item(item)) return;
  child = wave_children(params.step).at[item.x];
  is_left = item.x % 2u == 0u;
  if (kMaySift) warm(5u, node_bins_address(child.parent), is_sifted() ? 4u * GROWTH.category_words : 0u);
  u32 column_number = GROUP.x * kTileColumns + (gl_LocalInvocationID.x & 15u);
  Column column = Column(0u, 0u);
  if (column_number < GROWTH.column_count) column = Columns(params.columns).at[column_number];
  uvec2 share =
      share_of(ConstUvec2s(range_address(params.block, is_sifted() ? child.parent : child.node)).at[0], item.y);
  if (ConstTrees(GROWTH.trees).at[child.tree].rules.fine != 0u) {
    [[dont_unroll]] for (u32 first = 0u; first < kTileColumns; first += 8u) {
      sum_fine_rows(share, GROUP.x * kTileColumns + first);
    }
    share.y = share.x;
  }
  // One pass, unless this block holds more than an even share of the node's rows.
  for (u32 first = share.x; first < share.y; first += kMaxHistogramRows) {
    if (first != share.x) barrier();  // the last drain's reads, before counters are cleared
    sum_rows(source_entries(), first, min(share.y, first + kMaxHistogramRows));
    store_cells(column);
  }
  if (kMaySift) {
    keep_warm(6u);
  } else {
    keep_warm(1u);
  }
}
