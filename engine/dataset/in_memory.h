// Datasets from arrays, stored exactly as files' rows are. The caller fills in labels, weights and groups.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/dataset/dataset.h"
#include "engine/params/data_options.h"

namespace trainer {

struct BinnedFeature {
  u32 bin_count = 1;
  bool categorical = false;
  bool has_missing_bin = false;  // numeric: the last bin is the missing bin
  u32 zero_bin = 0;
  std::vector<u32> bins;  // [row]
};

struct StorageOptions {
  bool enable_bundle = true;
  // A column's features are stored sparsely if fewer than this share of rows are outside their default bins.
  // 0 stores everything densely, and above 1 everything sparsely.
  double sparse_below = 0;
  // With fewer such columns than this, they stay dense.
  std::size_t least_sparse_columns = 0;
};

Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const StorageOptions& storage = {});
// For a set evaluated beside `train`, whose layout it shares unless its rows break a bundle.
Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const Dataset& train);

// A numeric feature with the edges that a file of these values would get. NaN is missing.
Feature numeric_feature(const std::string& name, const std::vector<double>& values, const BinOptions& options = {});
// `values` are as a RowBatch holds them.
BinnedFeature bin_values(const Feature& feature, const std::vector<double>& values);

}  // namespace trainer
