// Datasets from arrays, stored exactly as files' rows are. The caller fills in labels, weights and groups.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "engine/dataset/bins/edges.h"
#include "engine/dataset/bins/packer.h"

namespace trainer {

struct BinnedFeature {
  u32 bin_count = 1;
  bool categorical = false;
  bool has_missing_bin = false;  // numeric: the last bin is the missing bin
  u32 zero_bin = 0;
  std::vector<u32> bins;  // [row]
};

inline FeatureLayout measure_shape(const BinnedFeature& feature) {
  std::vector<std::size_t> counts(feature.bin_count);
  for (const u32 bin : feature.bins) ++counts[bin];
  FeatureLayout shape{};
  shape.bin_count = feature.bin_count;
  shape.default_bin = static_cast<u32>(std::ranges::max_element(counts) - counts.begin());
  shape.missing_bin = feature.has_missing_bin ? feature.bin_count - 1 : kNone;
  shape.zero_bin = feature.zero_bin;
  shape.categorical = feature.categorical ? 1 : 0;
  if (feature.categorical) shape.missing_bin = shape.zero_bin = 0;
  return shape;
}

inline Packer pack_features(const std::vector<BinnedFeature>& features, std::vector<FeatureLayout> shapes,
                            std::vector<u32> direct) {
  Packer packer(std::move(shapes), std::move(direct), features.empty() ? 0 : features.front().bins.size(), 1);
  for (u32 feature = 0; feature < features.size(); ++feature) {
    packer.put(0, 0, feature, std::vector<u16>(features[feature].bins.begin(), features[feature].bins.end()));
  }
  return packer;
}

inline Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const StorageOptions& storage = {}) {
  std::vector<FeatureLayout> shapes(features.size());
  std::ranges::transform(features, shapes.begin(), measure_shape);
  return pack_features(features, std::move(shapes), {}).finish(storage);
}

// For a set evaluated beside `train`, whose layout it shares unless its rows break a bundle.
inline Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const Dataset& train) {
  return pack_features(features, train.layout->features, Packer::direct_features(*train.layout))
      .finish({}, train.layout);
}

// `values` are as a RowBatch holds them.
inline BinnedFeature bin_values(const Feature& feature, const std::vector<double>& values) {
  BinnedFeature binned{feature.bin_count(), feature.categorical(), feature.has_missing_bin, feature.bin_of(0), {}};
  for (const double value : values) binned.bins.push_back(feature.bin_of(value));
  return binned;
}

}  // namespace trainer
