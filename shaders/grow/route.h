// A numeric split on one dense column, as a test of the row's byte.
#ifndef SHADERS_GROW_ROUTE_H
#define SHADERS_GROW_ROUTE_H

#include "shaders/common/split.h"

SHARED_BEGIN

// The bytes that part from the default bin are one range and perhaps the missing bin's. `test` holds, 9 bits
// each, the range's first byte, its length and that other byte; its top bit says that the default bin goes left.
struct Route {
  u32 column;  // kNone for a split that has no route
  u32 test;
};

SHARED_FN bool has_routes(FeatureLayout feature) { return feature.categorical == 0u && feature.column_count == 1u; }

// `column_start` is the first cell of the feature's column.
SHARED_FN Route make_route(FeatureLayout feature, u32 column_start, u32 choice) {
  u32 first_byte = feature.first_cell - column_start + 1u;
  u32 threshold = choice >> 1;
  bool default_left = numeric_goes_left(feature, choice, feature.default_bin);
  u32 first_bin = default_left ? threshold + 1u : 0u;
  u32 bin_count = default_left ? value_bin_count(feature) - first_bin : threshold + 1u;
  u32 first = first_byte + first_bin - (first_bin > feature.default_bin ? 1u : 0u);
  bool missing_parts = feature.missing_bin != kNone && ((choice & 1u) != 0u) != default_left;
  u32 other = missing_parts ? first_byte + feature.bin_count - 2u : 511u;
  Route route;
  route.column = feature.first_column;
  route.test = first | (bin_count << 9) | (other << 18) | (default_left ? kSignBit : 0u);
  return route;
}

SHARED_FN bool byte_goes_left(u32 test, u32 value) {
  bool parts = value - (test & 511u) < ((test >> 9) & 511u) || value == ((test >> 18) & 511u);
  return parts != (test >= kSignBit);
}

SHARED_END

#endif
