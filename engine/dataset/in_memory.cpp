#include "engine/dataset/in_memory.h"

#include <algorithm>
#include <cmath>

#include "engine/dataset/bins/edges.h"
#include "engine/dataset/bins/packer.h"

namespace trainer {
namespace {

FeatureLayout measure_shape(const BinnedFeature& feature) {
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

Packer pack(const std::vector<BinnedFeature>& features, std::vector<FeatureLayout> shapes, std::vector<u32> direct) {
  Packer packer(std::move(shapes), std::move(direct), features.empty() ? 0 : features.front().bins.size(), 1);
  for (u32 feature = 0; feature < features.size(); ++feature) {
    packer.put(0, 0, feature, std::vector<u16>(features[feature].bins.begin(), features[feature].bins.end()));
  }
  return packer;
}

}  // namespace

Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const StorageOptions& storage) {
  std::vector<FeatureLayout> shapes(features.size());
  std::ranges::transform(features, shapes.begin(), measure_shape);
  return pack(features, std::move(shapes), {}).finish(storage);
}

Dataset dataset_from_bins(const std::vector<BinnedFeature>& features, const Dataset& train) {
  return pack(features, train.layout->features, Packer::direct_features(*train.layout)).finish({}, train.layout);
}

Feature numeric_feature(const std::string& name, const std::vector<double>& values, const BinOptions& options) {
  std::vector<double> nonzero = values;
  const std::size_t missing = std::erase_if(nonzero, [](double value) { return std::isnan(value); });
  const std::size_t zeros = std::erase(nonzero, 0.0);
  sort_values(nonzero);
  Feature feature;
  feature.name = feature.column = name;
  choose_edges({nonzero, zeros, missing}, options, feature);
  feature.summary.missing_share =
      static_cast<double>(missing) / static_cast<double>(max<std::size_t>(values.size(), 1));
  return feature;
}

BinnedFeature bin_values(const Feature& feature, const std::vector<double>& values) {
  BinnedFeature binned{feature.bin_count(), feature.categorical(), feature.has_missing_bin, feature.bin_of(0), {}};
  for (const double value : values) binned.bins.push_back(feature.bin_of(value));
  return binned;
}

}  // namespace trainer
