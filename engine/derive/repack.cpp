// Datasets with more columns, and with more rows.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/dataset/bins/bundles.h"
#include "engine/derive/deriver.h"

namespace trainer {
namespace {

struct Widening {
  std::shared_ptr<const Layout> layout;
  std::vector<u32> kept;  // the old columns, in their new order; the added ones follow
};

Widening widened(const Layout& old, const DerivedColumns& added, std::span<const u32> unused) {
  Widening result;
  std::vector<FeatureLayout> features = old.features;
  std::vector<Bundle> bundles;
  for (const Bundle& bundle : bundles_of(old)) {
    FeatureLayout& first = features[bundle.front()];
    if (bundle.size() == 1 && first.categorical != 0 && std::ranges::count(unused, bundle.front()) > 0) {
      first.bin_count = 1;
      first.default_bin = 0;
      continue;
    }
    for (u32 column = 0; column < first.column_count; ++column) result.kept.push_back(first.first_column + column);
    bundles.push_back(bundle);
  }
  for (const DerivedColumn* column : added) {
    bundles.push_back({static_cast<u32>(features.size())});
    features.push_back(shape_of(column->feature, column->default_bin));
  }
  result.layout = std::make_shared<Layout>(make_layout(std::move(features), bundles));
  return result;
}

void widen(PoolSet& set, const Widening& widening, const DerivedColumns& added) {
  constexpr std::size_t kGrainRows = 2048;
  Dataset& data = set.set.data;
  const std::size_t old_bytes = data.layout->row_bytes();
  const std::size_t new_bytes = widening.layout->row_bytes();
  std::vector<u8> bins(data.row_count * new_bytes);
  parallel_ranges(data.row_count, kGrainRows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      u8* out = bins.data() + row * new_bytes;
      for (const u32 column : widening.kept) *out++ = data.bins[row * old_bytes + column];
      for (const DerivedColumn* column : added) {
        const u32 bin = column->bins[set.places[row]];
        *out++ = static_cast<u8>(bin == column->default_bin ? 0 : bin + (bin < column->default_bin ? 1 : 0));
      }
    }
  });
  std::vector<u32> cells(data.sparse_cells.begin(), data.sparse_cells.end());
  for (u32& cell : cells) cell = cell - data.layout->first_sparse_cell + widening.layout->first_sparse_cell;
  data.bins = SharedArray<u8>(std::move(bins));
  data.sparse_cells = SharedArray<u32>(std::move(cells));
  data.layout = widening.layout;
}

// The sets' own if they share one. Otherwise some rows break a bundle, and bundled features become sparse.
std::shared_ptr<const Layout> common_layout(std::span<const PoolSet> sets) {
  const std::shared_ptr<const Layout>& first = sets.front().set.data.layout;
  if (std::ranges::all_of(sets, [&](const PoolSet& set) { return set.set.data.layout == first; })) return first;
  std::vector<Bundle> bundles = bundles_of(*first);
  std::erase_if(bundles, [](const Bundle& bundle) { return bundle.size() > 1; });
  return std::make_shared<Layout>(make_layout(first->features, bundles));
}

struct JoinedBins {
  std::vector<u8> bins;
  std::vector<u64> starts = {0};
  std::vector<u32> cells;

  void add(const Dataset& data, const Layout& layout) {
    const Layout& old = *data.layout;
    std::vector<u32> owners(old.cell_count);
    for (u32 number = 0; number < old.features.size(); ++number) {
      std::fill_n(owners.begin() + old.features[number].first_cell, old.features[number].bin_count - 1, number);
    }
    for (std::size_t row = 0; row < data.row_count; ++row) {
      const std::size_t first_byte = bins.size();
      bins.resize(first_byte + layout.row_bytes());
      const auto put = [&](u32 old_cell) {
        const FeatureLayout& feature = layout.features[owners[old_cell]];
        const u32 cell = cell_of_bin(feature, bin_of_cell(old.features[owners[old_cell]], old_cell));
        if (feature.column_count == 0) return cells.push_back(cell);
        const u32 offset = cell - layout.columns[feature.first_column].first_cell;
        bins[first_byte + feature.first_column + offset / kColumnCells] = static_cast<u8>(offset % kColumnCells + 1);
      };
      for (std::size_t column = 0; column < old.columns.size(); ++column) {
        if (const u32 byte = data.bins[row * old.row_bytes() + column]) put(old.columns[column].first_cell + byte - 1);
      }
      for (u64 at = old.has_sparse() ? data.sparse_starts[row] : 0;
           old.has_sparse() && at < data.sparse_starts[row + 1]; ++at) {
        put(data.sparse_cells[at]);
      }
      if (!layout.has_sparse()) continue;
      std::sort(cells.begin() + static_cast<std::ptrdiff_t>(starts.back()), cells.end());
      starts.push_back(cells.size());
    }
  }
};

template <typename ArrayOf>
auto joined_array(std::span<const PoolSet> sets, const ArrayOf& array_of) {
  using T = typename std::invoke_result_t<ArrayOf, const PoolSet&>::value_type;
  std::vector<T> all;
  for (const PoolSet& set : sets) std::ranges::copy(array_of(set), std::back_inserter(all));
  return SharedArray<T>(std::move(all));
}

}  // namespace

void add_columns(std::span<PoolSet> sets, const DerivedColumns& columns, std::span<const u32> unused) {
  if (columns.empty()) return;
  std::map<std::shared_ptr<const Layout>, Widening> widenings;
  for (PoolSet& set : sets) {
    const auto [known, is_new] = widenings.try_emplace(set.set.data.layout);
    if (is_new) known->second = widened(*known->first, columns, unused);
    widen(set, known->second, columns);
  }
}

PoolSet join_sets(std::span<const PoolSet> sets) {
  if (sets.size() == 1) return sets.front();
  PoolSet joined{{}, joined_array(sets, [](const PoolSet& set) { return set.places; })};
  Dataset& data = joined.set.data;
  for (const auto array :
       {&Dataset::labels, &Dataset::more_labels, &Dataset::weights, &Dataset::init_scores, &Dataset::values}) {
    data.*array = joined_array(sets, [array](const PoolSet& set) { return set.set.data.*array; });
  }
  for (const auto& [key, scores] : sets.front().set.side_scores) {
    const auto has_them = [scorer = key](const PoolSet& set) { return set.set.side_scores.contains(scorer); };
    if (!std::ranges::all_of(sets, has_them)) continue;
    joined.set.side_scores[key] =
        joined_array(sets, [scorer = key](const PoolSet& set) { return set.set.side_scores.at(scorer); });
  }
  data.layout = common_layout(sets);
  JoinedBins bins;
  std::vector<u32> group_starts;
  std::vector<u32> row_numbers;
  std::vector<double> times(sets.front().set.times.begin(), sets.front().set.times.end());
  for (const PoolSet& set : sets) {
    const Dataset& own = set.set.data;
    const auto first = static_cast<u32>(std::exchange(data.row_count, data.row_count + own.row_count));
    bins.add(own, *data.layout);
    if (!times.empty()) {
      times.resize(data.row_count, std::nextafter(std::ranges::max(times), std::numeric_limits<double>::infinity()));
    }
    if (own.group_starts.empty()) continue;
    if (!group_starts.empty()) group_starts.pop_back();
    for (const u32 start : own.group_starts) group_starts.push_back(first + start);
    for (std::size_t row = 0; row < own.row_count; ++row) row_numbers.push_back(first + own.row_number(row));
  }
  data.bins = SharedArray<u8>(std::move(bins.bins));
  if (data.layout->has_sparse()) data.sparse_starts = SharedArray<u64>(std::move(bins.starts));
  data.sparse_cells = SharedArray<u32>(std::move(bins.cells));
  data.group_starts = SharedArray<u32>(std::move(group_starts));
  data.row_numbers = SharedArray<u32>(std::move(row_numbers));
  joined.set.times = SharedArray<double>(std::move(times));
  return joined;
}

}  // namespace trainer
