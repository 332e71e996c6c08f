// Where a feature's bins are stored.
//
// Every bin of every feature has a *cell*, except the feature's default (most frequent) bin, whose sums
// are the node's total less the others. A feature's cells are consecutive, and a histogram is an array
// of cells. A row is the set of cells it falls in, stored in one of two ways:
//   - A dense *column* is one byte a row and covers up to 255 consecutive cells: byte b > 0 is cell
//     first_cell + b - 1, and 0 is none of them. Exclusive features share a column (a bundle); a feature
//     with more than 256 bins takes several consecutive columns of 255 cells each, alone.
//   - Sparse features have their cells listed per row, ascending. These cells follow all dense ones.
#ifndef SHADERS_COMMON_LAYOUT_H
#define SHADERS_COMMON_LAYOUT_H

#include "shaders/common/portable.h"

SHARED_BEGIN

SHARED_CONST u32 kNone = 0xffffffffU;
SHARED_CONST u32 kColumnCells = 255u;
// Rows are padded with zero bytes to whole tiles.
SHARED_CONST u32 kTileColumns = 16u;
SHARED_CONST u32 kMaxBins = 16384u;
SHARED_CONST u32 kMaxCategoryBins = 2048u;

struct Column {
  u32 first_cell;
  u32 cell_count;
};

// Numeric bins ascend by value, and the missing bin, if there is one, is the last.
// Categorical bin 0 is always the missing bin; it also takes rare and unseen categories.
struct FeatureLayout {
  u32 bin_count;  // 1 for a feature that cannot be split; it has no cells
  u32 default_bin;
  u32 missing_bin;  // kNone if training saw no missing value; other sets then store theirs in zero_bin
  u32 zero_bin;     // numeric: the bin of the value 0
  u32 categorical;
  u32 first_cell;
  u32 first_column;
  u32 column_count;  // 0: sparse, or no cells
};
SHARED_SIZE(FeatureLayout, 32)

// `bin` must not be the default bin.
SHARED_FN u32 cell_of_bin(FeatureLayout feature, u32 bin) {
  return feature.first_cell + bin - (bin > feature.default_bin ? 1u : 0u);
}

// A cell that is not the feature's, kNone included, gives the default bin.
SHARED_FN u32 bin_of_cell(FeatureLayout feature, u32 cell) {
  u32 offset = cell - feature.first_cell;
  if (offset >= feature.bin_count - 1u) return feature.default_bin;
  return offset + (offset >= feature.default_bin ? 1u : 0u);
}

SHARED_END

#endif
