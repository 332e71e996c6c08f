#include "engine/dataset/bins/edges.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace trainer {
namespace {

// Stands in for an infinite edge.
constexpr double kHuge = 1e300;

// The high bits of a value, ordered as the values are.
u32 sort_key(double value) {
  const auto high = static_cast<u32>(std::bit_cast<u64>(value) >> 32);
  return high ^ (static_cast<u32>(static_cast<i32>(high) >> 31) | 0x80000000U);
}

// A distinct value and the sample's rows that have it.
struct Level {
  double value;
  std::size_t count;
};

std::vector<Level> distinct_levels(const ValueSample& sample) {
  std::vector<Level> levels;
  levels.reserve(sample.nonzero.size() + 1);
  for (const double value : sample.nonzero) {
    if (levels.empty() || levels.back().value != value) levels.push_back({value, 0});
    ++levels.back().count;
  }
  if (sample.zeros > 0) levels.insert(std::ranges::lower_bound(levels, 0.0, {}, &Level::value), {0, sample.zeros});
  return levels;
}

// Finite, at least `low` and below `high`.
double edge_between(double low, double high) {
  if (std::isinf(low)) return min(-kHuge, std::nextafter(high, low));
  if (std::isinf(high)) return max(kHuge, low);
  const double middle = low / 2 + high / 2;
  return middle >= low && middle < high ? middle : low;
}

std::vector<double> cut_levels(const std::vector<Level>& levels, std::size_t row_count, std::size_t most_bins,
                               std::size_t least_rows) {
  const bool few = levels.size() <= most_bins;
  const std::size_t bin_count = few ? most_bins : std::clamp<std::size_t>(row_count / least_rows, 2, most_bins);
  const auto stands_alone = [&](const Level& level) {
    return (level.value == 0 && bin_count > 3) || (!few && level.count * bin_count >= row_count);
  };
  // What the values that do not stand alone have yet to share out.
  auto bins_left = static_cast<i64>(bin_count);
  std::size_t rows_left = row_count;
  for (const Level& level : levels) {
    bins_left -= stands_alone(level) ? 1 : 0;
    rows_left -= stands_alone(level) ? level.count : 0;
  }

  std::vector<double> edges;
  std::size_t rows = 0;  // in the open bin
  for (std::size_t i = 0; i + 1 < levels.size() && edges.size() + 1 < bin_count; ++i) {
    const Level& next = levels[i + 1];
    if (!stands_alone(levels[i])) {
      rows += levels[i].count;
      const std::size_t filled = rows * static_cast<std::size_t>(max<i64>(bins_left, 0));
      const bool full = few ? rows >= least_rows : filled >= rows_left;
      const bool makes_way = stands_alone(next) && (next.value == 0 || 2 * filled >= rows_left);
      if (!full && !makes_way) continue;
      --bins_left;
    }
    const double edge = edge_between(levels[i].value, next.value);
    if (std::isfinite(edge)) edges.push_back(edge);
    rows_left -= rows;
    rows = 0;
  }
  return edges;
}

void summarise(std::span<const Level> levels, FeatureSummary& summary) {
  if (!levels.empty() && std::isinf(levels.front().value)) levels = levels.subspan(1);
  if (!levels.empty() && std::isinf(levels.back().value)) levels = levels.first(levels.size() - 1);
  if (levels.empty()) return;
  summary.min = levels.front().value;
  summary.max = levels.back().value;
  std::size_t row_count = 0;
  for (const Level& level : levels) row_count += level.count;
  const double row_share = 1 / static_cast<double>(row_count);
  double mean = 0;
  for (const Level& level : levels) mean += level.value * (static_cast<double>(level.count) * row_share);
  summary.mean = std::clamp(mean, summary.min, summary.max);
}

}  // namespace

// A radix sort on the high half of each value, which leaves only short runs for a comparison sort.
void sort_values(std::vector<double>& values) {
  constexpr u32 kDigitBits = 11;
  constexpr u32 kDigits = 1U << kDigitBits;
  if (std::ranges::is_sorted(values)) return;
  if (values.size() < kDigits / 4) {
    std::ranges::sort(values);
    return;
  }
  std::vector<double> moved(values.size());
  for (u32 shift = 0; shift < 32; shift += kDigitBits) {
    const auto digit = [shift](double value) { return sort_key(value) >> shift & (kDigits - 1); };
    std::array<u32, kDigits> starts{};
    for (const double value : values) ++starts[digit(value)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const double value : values) moved[starts[digit(value)]++] = value;
    values.swap(moved);
  }
  for (auto at = values.begin(); (at = std::is_sorted_until(at, values.end())) != values.end();) {
    const auto in_run = [key = sort_key(*at)](double value) { return sort_key(value) == key; };
    const auto first = std::find_if_not(std::reverse_iterator(at), values.rend(), in_run).base();
    at = std::find_if_not(at, values.end(), in_run);
    std::sort(first, at);
  }
}

void choose_edges(const ValueSample& sample, const BinOptions& options, Feature& feature) {
  feature.has_missing_bin = sample.missing > 0;
  const auto most_bins = static_cast<std::size_t>(
      std::clamp(options.max_bin - (feature.has_missing_bin ? 1 : 0), 2, static_cast<int>(kMaxBins) - 1));
  const std::vector<Level> levels = distinct_levels(sample);
  feature.edges = cut_levels(levels, sample.nonzero.size() + sample.zeros, most_bins,
                             static_cast<std::size_t>(max(options.min_data_in_bin, 1)));
  summarise(levels, feature.summary);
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

std::vector<std::size_t> count_bins(const ValueSample& sample, const Feature& feature) {
  std::vector<std::size_t> counts(feature.bin_count());
  auto at = sample.nonzero.begin();
  for (std::size_t bin = 0; bin <= feature.edges.size(); ++bin) {
    const auto end = bin < feature.edges.size() ? std::upper_bound(at, sample.nonzero.end(), feature.edges[bin])
                                                : sample.nonzero.end();
    counts[bin] = static_cast<std::size_t>(end - at);
    at = end;
  }
  counts[feature.bin_of(0)] += sample.zeros;
  counts[feature.bin_of(std::numeric_limits<double>::quiet_NaN())] += sample.missing;
  return counts;
}

}  // namespace trainer
