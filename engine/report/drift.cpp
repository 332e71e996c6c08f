#include "engine/report/drift.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/dataset/load.h"

namespace trainer {
namespace {

constexpr std::size_t kBands = 10;
// Sampling this many rows adds about 0.001 to an index, and 0.1 is the least that anyone acts on.
constexpr std::size_t kSampleRows = 20'000;

struct Band {
  std::string label;
  std::vector<u32> bins;
};

std::vector<double> bin_shares(const Dataset& data, u32 feature, u32 bin_count) {
  std::vector<double> shares(bin_count);
  const std::size_t count = std::min(data.row_count, kSampleRows);
  for (std::size_t i = 0; i < count; ++i) {
    // One row from each stretch, at a scattered place in it: even steps could keep time with a cycle in the file.
    const std::size_t first = i * data.row_count / count;
    const std::size_t length = (i + 1) * data.row_count / count - first;
    shares[data.bin(first + (i * 0x9e3779b97f4a7c15 >> 32) % length, feature)] += 1.0 / static_cast<double>(count);
  }
  return shares;
}

// [feature][bin], over the training rows of all members.
std::vector<std::vector<double>> training_shares(const JobSets& data, Team& team) {
  const std::vector<Feature>& features = data.schema.features;
  const double own_share = static_cast<double>(data.train.data.row_count) / static_cast<double>(data.train_row_count);
  std::vector<std::vector<double>> shares(features.size());
  parallel_for(features.size(), [&](u32 number) {
    shares[number] = bin_shares(data.train.data, number, features[number].bin_count());
    for (double& share : shares[number]) share *= own_share;
  });
  for (std::vector<double>& of_feature : shares) of_feature = team.combine(of_feature, std::plus<>());
  return shares;
}

std::string interval(const std::vector<double>& edges, u32 first_bin, u32 last_bin) {
  if (first_bin == 0) return last_bin == edges.size() ? "any number" : fmt::format("up to {:.4g}", edges[last_bin]);
  if (last_bin == edges.size()) return fmt::format("above {:.4g}", edges[first_bin - 1]);
  return fmt::format("{:.4g} to {:.4g}", edges[first_bin - 1], edges[last_bin]);
}

std::vector<Band> numeric_bands(const Feature& feature, const std::vector<double>& shares) {
  std::vector<Band> bands;
  Band band;
  double share = 0;
  for (u32 bin = 0; bin <= feature.edges.size(); ++bin) {
    band.bins.push_back(bin);
    share += shares[bin];
    if (share < 1.0 / kBands && bin < feature.edges.size()) continue;
    band.label = interval(feature.edges, band.bins.front(), bin);
    bands.push_back(std::exchange(band, {}));
    share = 0;
  }
  if (feature.has_missing_bin) bands.push_back({"(missing)", {feature.missing_bin()}});
  return bands;
}

std::vector<Band> category_bands(const Feature& feature, const std::vector<double>& shares) {
  std::vector<u32> bins(feature.categories.size());
  std::iota(bins.begin(), bins.end(), 1);
  std::ranges::stable_sort(bins, std::greater(), [&](u32 bin) { return shares[bin]; });
  std::vector<Band> bands;
  for (const u32 bin : bins) {
    if (bands.size() < kBands) bands.push_back({feature.categories[bin - 1], {bin}});
  }
  if (bins.size() > kBands) bands.push_back({"(others)", {bins.begin() + kBands, bins.end()}});
  bands.push_back({"(missing, rare or unseen)", {0}});
  return bands;
}

void compare(const std::vector<Band>& bands, const std::vector<double>& train, const std::vector<double>& other,
             Drift& drift) {
  constexpr double kLeastShare = 1e-4;  // keeps the logarithm finite
  for (const Band& band : bands) {
    DriftBand shares{band.label};
    for (const u32 bin : band.bins) {
      shares.train_share += train[bin];
      shares.other_share += other[bin];
    }
    if (shares.train_share + shares.other_share == 0) continue;
    const double p = std::max(shares.train_share, kLeastShare);
    const double q = std::max(shares.other_share, kLeastShare);
    drift.index += (q - p) * std::log(q / p);
    drift.bands.push_back(shares);
  }
}

}  // namespace

std::vector<Drift> measure_drift(const JobSets& data, Team& team) {
  const std::vector<Feature>& features = data.schema.features;
  std::vector<Drift> drifts(features.size() * data.others.size());
  if (!team.any(!drifts.empty())) return drifts;
  const std::vector<std::vector<double>> train_shares = training_shares(data, team);
  parallel_for(features.size(), [&](u32 number) {
    const Feature& feature = features[number];
    const std::vector<double>& train = train_shares[number];
    const auto bands = feature.categorical() ? category_bands(feature, train) : numeric_bands(feature, train);
    for (std::size_t set = 0; set < data.others.size(); ++set) {
      Drift& drift = drifts[set * features.size() + number];
      drift.feature = number;
      drift.set = data.others[set].name;
      compare(bands, train, bin_shares(data.others[set].data, number, feature.bin_count()), drift);
    }
  });
  std::ranges::stable_sort(drifts, std::greater(), &Drift::index);
  return drifts;
}

}  // namespace trainer
