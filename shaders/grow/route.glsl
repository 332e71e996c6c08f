// Sends a row of the current block left or right.
#ifndef SHADERS_GROW_ROUTE_GLSL
#define SHADERS_GROW_ROUTE_GLSL

#include "shaders/grow/growth.glsl"
#include "shaders/grow/route.h"

Route route_of(u32 feature_number, u32 choice) {
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  if (!has_routes(feature)) return Route(kNone, 0u);
  return make_route(feature, Columns(params.columns).at[feature.first_column].first_cell, choice);
}

u32 row_byte(u32 row, u32 column) { return u32(ConstU8s(params.bins).at[row * params.row_bytes + column]); }

// The row's first listed cell at or after `first_cell`, or kNone.
u32 sparse_cell_from(u32 row, u32 first_cell) {
  u32 low = ConstU32s(params.sparse_starts).at[row];
  u32 end = ConstU32s(params.sparse_starts).at[row + 1u];
  for (u32 high = end; low < high;) {
    u32 middle = (low + high) >> 1;
    if (ConstU32s(params.sparse_cells).at[middle] < first_cell) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  return low < end ? ConstU32s(params.sparse_cells).at[low] : kNone;
}

// The cell of a feature with several columns, if it is among the row's eight bytes from 8 * word on; otherwise kNone.
u32 long_cell(FeatureLayout feature, u32 row, u32 word) {
  u32 first = max(feature.first_column, 8u * word);
  u32 count = min(feature.first_column + feature.column_count, 8u * word + 8u) - first;
  u64 bytes = ConstU64s(params.bins).at[row * (params.row_bytes / 8u) + word] >> (8u * (first % 8u));
  bytes &= ~0UL >> (64u - 8u * count);
  u32 place = u32(max(top_bit(bytes), 0)) / 8u;
  u32 cell =
      feature.first_cell + (first + place - feature.first_column) * kColumnCells + u32(bytes >> (8u * place)) - 1u;
  return bytes != 0UL ? cell : kNone;
}

u32 row_bin(FeatureLayout feature, u32 row) {
  u32 cell = kNone;
  if (feature.column_count == 0u) {
    cell = sparse_cell_from(row, feature.first_cell);
  } else if (feature.column_count == 1u) {
    u32 value = row_byte(row, feature.first_column);
    if (value != 0u) cell = Columns(params.columns).at[feature.first_column].first_cell + value - 1u;
  } else {
    for (u32 word = feature.first_column / 8u; 8u * word < feature.first_column + feature.column_count; ++word) {
      cell = min(cell, long_cell(feature, row, word));
    }
  }
  return bin_of_cell(feature, cell);
}

// `left_bins` is the address of a categorical split's bit set.
bool bin_goes_left(FeatureLayout feature, u32 choice, u64 left_bins, u32 bin) {
  if (feature.categorical == 0u) return numeric_goes_left(feature, choice, bin);
  return ((ConstU32s(left_bins).at[bin >> 5] >> (bin & 31u)) & 1u) != 0u;
}

// Any split.
bool row_goes_left(u32 row, u32 feature_number, u32 choice, u64 left_bins) {
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  return bin_goes_left(feature, choice, left_bins, row_bin(feature, row));
}

#endif
