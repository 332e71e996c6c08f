// Decides which features share a storage column and which are stored sparsely, and numbers their cells.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/dataset/dataset.h"

namespace trainer {

struct StorageOptions {
  bool enable_bundle = true;
  // A column's features are stored sparsely if fewer than this share of rows are outside their default bins.
  // 0 stores everything densely, and above 1 everything sparsely.
  double sparse_below = 0;
  // With fewer such columns than this, they stay dense.
  std::size_t least_sparse_columns = 0;
};

// A row in which a feature is outside its default bin.
struct BinEntry {
  u32 row;
  u32 bin;
};

// All of one feature's entries, in runs.
using EntryRuns = std::vector<std::span<const BinEntry>>;

// Features that share a column, of which no row has two; or one feature, with as many columns as it needs.
using Bundle = std::vector<u32>;

// A feature's bins, yet to be given cells and columns.
FeatureLayout shape_of(const Feature& feature, u32 default_bin);

inline u32 columns_needed(const FeatureLayout& feature) {
  return (feature.bin_count + kColumnCells - 2) / kColumnCells;
}

// Bundles the `listed` features, checking every row. Those left out of the result are to be stored sparsely.
std::vector<Bundle> find_bundles(std::span<const FeatureLayout> features, std::span<const u32> listed,
                                 std::span<const EntryRuns> entries, std::size_t row_count,
                                 const StorageOptions& options);
bool has_conflict(const Bundle& bundle, std::span<const EntryRuns> entries, std::size_t row_count);

// Places the bundles in order, and every other feature that has cells after them, sparsely.
Layout make_layout(std::vector<FeatureLayout> features, std::span<const Bundle> bundles);
std::vector<Bundle> bundles_of(const Layout& layout);

}  // namespace trainer
