// Chooses bin edges from a sample. A value equal to an edge takes the lower bin.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/params/data_options.h"

namespace trainer {

// `values` must hold no NaN.
void sort_values(std::vector<double>& values);

// A sample of one feature. Zeros are only counted, so that a sparse column stays small.
struct ValueSample {
  std::span<const double> nonzero;  // ascending
  std::size_t zeros = 0;
  std::size_t missing = 0;
};

// Sets the edges, the missing bin and the summary's range and mean. Bins hold about equally many rows,
// except that 0 and every value that would fill a bin by itself have their own.
void choose_edges(const ValueSample& sample, const BinOptions& options, Feature& feature);

// A numeric feature with the edges that a file of these values would get. NaN is missing.
Feature numeric_feature(const std::string& name, const std::vector<double>& values, const BinOptions& options = {});

// The sample's rows in each of the feature's bins.
std::vector<std::size_t> count_bins(const ValueSample& sample, const Feature& feature);

}  // namespace trainer
