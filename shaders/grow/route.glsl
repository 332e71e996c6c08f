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

u32 row_bin(FeatureLayout feature, u32 row) {
  if (feature.column_count == 0u) return bin_of_cell(feature, sparse_cell_from(row, feature.first_cell));
  for (u32 column = feature.first_column; column < feature.first_column + feature.column_count; ++column) {
    u32 value = row_byte(row, column);
    if (value != 0u) return bin_of_cell(feature, Columns(params.columns).at[column].first_cell + value - 1u);
  }
  return feature.default_bin;
}

// Any split. `left_bins` is the address of a categorical one's bit set.
bool row_goes_left(u32 row, u32 feature_number, u32 choice, u64 left_bins) {
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  u32 bin = row_bin(feature, row);
  if (feature.categorical == 0u) return numeric_goes_left(feature, choice, bin);
  return ((ConstU32s(left_bins).at[bin >> 5] >> (bin & 31u)) & 1u) != 0u;
}

#endif
