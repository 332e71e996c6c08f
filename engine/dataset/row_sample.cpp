#include "engine/dataset/row_sample.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace trainer {
namespace {

double middle_of_bin(const Feature& feature, u32 bin) {
  if (feature.categorical()) return bin;
  if (bin == feature.missing_bin()) return std::numeric_limits<double>::quiet_NaN();
  const std::vector<double>& edges = feature.edges;
  if (edges.empty()) return feature.summary.mean;
  const double past_last = std::nextafter(edges.back(), std::numeric_limits<double>::infinity());
  const double high = bin < edges.size() ? edges[bin] : std::max(feature.summary.max, past_last);
  const double low = bin > 0 ? edges[bin - 1] : std::min(feature.summary.min, high);
  const double middle = low / 2 + high / 2;
  return middle > low && middle <= high ? middle : high;
}

}  // namespace

std::vector<u32> sampled_rows(const Dataset& data, u64 total, u64 most) {
  if (most == 0) return {};
  // One row from each stretch, at a scattered place in it: even steps could keep time with a cycle in the file.
  const u64 length = std::max<u64>((total + most - 1) / most, 1);
  const auto chosen = [&](u64 stretch) { return stretch * length + (stretch * 0x9e3779b97f4a7c15 >> 32) % length; };
  std::vector<u32> rows;
  if (!data.row_numbers.empty()) {
    for (u32 row = 0; row < data.row_count; ++row) {
      if (chosen(data.row_numbers[row] / length) == data.row_numbers[row]) rows.push_back(row);
    }
    return rows;
  }
  const u64 end = data.first_row + data.row_count;
  for (u64 stretch = data.first_row / length; stretch * length < end; ++stretch) {
    const u64 number = chosen(stretch);
    if (number >= data.first_row && number < end) rows.push_back(static_cast<u32>(number - data.first_row));
  }
  return rows;
}

std::vector<std::vector<u32>> count_bins(const Schema& schema, const Dataset& data, std::span<const u32> rows) {
  std::vector<std::vector<u32>> counts;
  for (const Feature& feature : schema.features) counts.emplace_back(feature.bin_count());
  if (rows.empty()) return counts;

  const Layout& layout = *data.layout;
  std::vector<u32> cells(layout.cell_count);
  for (const u32 row : rows) {
    const auto bytes = data.bins.subspan(row * layout.row_bytes(), layout.columns.size());
    for (std::size_t column = 0; column < bytes.size(); ++column) {
      if (bytes[column] != 0) ++cells[layout.columns[column].first_cell + bytes[column] - 1];
    }
    if (!layout.has_sparse()) continue;
    for (u64 place = data.sparse_starts[row]; place < data.sparse_starts[row + 1]; ++place) {
      ++cells[data.sparse_cells[place]];
    }
  }
  for (std::size_t number = 0; number < counts.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    auto rest = static_cast<u32>(rows.size());
    for (u32 bin = 0; bin < feature.bin_count; ++bin) {
      if (bin == feature.default_bin) continue;
      counts[number][bin] = cells[cell_of_bin(feature, bin)];
      rest -= counts[number][bin];
    }
    counts[number][feature.default_bin] = rest;
  }
  return counts;
}

std::vector<double> typical_values(const Schema& schema, const Dataset& data, std::span<const u32> rows) {
  std::vector<double> values;
  values.reserve(rows.size() * schema.features.size());
  for (const u32 row : rows) {
    for (u32 feature = 0; feature < schema.features.size(); ++feature) {
      values.push_back(middle_of_bin(schema.features[feature], data.bin(row, feature)));
    }
  }
  return values;
}

}  // namespace trainer
