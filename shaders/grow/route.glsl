// Sends a row of the current block left or right.
#ifndef SHADERS_GROW_ROUTE_GLSL
#define SHADERS_GROW_ROUTE_GLSL

#include "shaders/grow/growth.glsl"

// A numeric split on one dense column, as a test of the row's byte. The bytes that part from the default bin
// are one range and perhaps the missing bin's. `test` holds, 9 bits each, the range's first byte, its length
// and that other byte; its top bit says that the default bin goes left. Other splits have the column kNone.
struct Route {
  u32 column;
  u32 test;
};

Route make_route(u32 feature_number, u32 choice) {
  FeatureLayout feature = FeatureLayouts(params.features).at[feature_number];
  if (feature.categorical != 0u || feature.column_count != 1u) return Route(kNone, 0u);
  u32 first_byte = feature.first_cell - Columns(params.columns).at[feature.first_column].first_cell + 1u;
  u32 threshold = choice >> 1;
  bool default_left = numeric_goes_left(feature, choice, feature.default_bin);
  u32 first_bin = default_left ? threshold + 1u : 0u;
  u32 bin_count = default_left ? value_bin_count(feature) - first_bin : threshold + 1u;
  u32 first = first_byte + first_bin - (first_bin > feature.default_bin ? 1u : 0u);
  bool missing_parts = feature.missing_bin != kNone && ((choice & 1u) != 0u) != default_left;
  u32 other = missing_parts ? first_byte + feature.bin_count - 2u : 511u;
  return Route(feature.first_column, first | (bin_count << 9) | (other << 18) | (default_left ? kSignBit : 0u));
}

bool byte_goes_left(u32 test, u32 value) {
  bool parts = value - (test & 511u) < ((test >> 9) & 511u) || value == ((test >> 18) & 511u);
  return parts != (test >= kSignBit);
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
