#include "tests/grow/random_tables.h"

#include <algorithm>
#include <numeric>

namespace trainer::test {
namespace {

constexpr u32 kBundleCount = 2;

struct FeatureKind {
  FeatureLayout shape{};  // without its place
  u32 default_percent = 0;
  u32 copy_of = kNone;  // an earlier feature with the same bins in every row, so that gains tie
  u32 bundle = kNone;   // at most one feature of a bundle leaves its default bin in a row
};

FeatureLayout random_shape(Dice& dice, u32 most_bins) {
  FeatureLayout shape{};
  shape.bin_count = dice.one_in(2) ? dice.between(1, min(most_bins, 6U)) : dice.between(2, most_bins);
  if (dice.one_in(6)) shape.bin_count = most_bins;
  shape.categorical = dice.one_in(4) && shape.bin_count <= kMaxCategoryBins ? 1 : 0;
  shape.default_bin = dice.below(shape.bin_count);
  if (shape.categorical != 0) return shape;
  const bool has_missing = shape.bin_count > 1 && dice.one_in(3);
  shape.missing_bin = has_missing ? shape.bin_count - 1 : kNone;
  shape.zero_bin = dice.below(shape.bin_count - (has_missing ? 1 : 0));
  return shape;
}

std::vector<FeatureKind> random_kinds(Dice& dice, u32 feature_count) {
  const bool has_bundles = dice.one_in(2);
  const bool has_long = dice.one_in(3);
  const u32 most_bins = dice.pick({16U, 64U, 255U, 256U});
  std::vector<FeatureKind> kinds(feature_count);
  for (u32 number = 0; number < feature_count; ++number) {
    FeatureKind& kind = kinds[number];
    if (number > 0 && dice.one_in(8)) {
      kind.copy_of = dice.below(number);
      kind.shape = kinds[kind.copy_of].shape;
    } else if (has_bundles && dice.one_in(3)) {
      kind.bundle = dice.below(kBundleCount);
      kind.shape = random_shape(dice, dice.pick({2U, 8U, 100U}));
    } else {
      const bool is_long = has_long && dice.one_in(4);
      kind.shape = random_shape(dice, is_long ? dice.pick({257U, 511U, 700U, 2048U, 4500U}) : most_bins);
      kind.default_percent = dice.pick({0U, 0U, 50U, 95U});
    }
  }
  return kinds;
}

// Gives the feature its cells, in the last column if it may share that and fits.
void place_dense(Layout& layout, FeatureLayout& feature, bool may_share, bool even_cells) {
  u32 cell_count = feature.bin_count - 1;
  const bool shares = may_share && layout.columns.back().cell_count + cell_count <= kColumnCells;
  if (!shares && even_cells) layout.cell_count += layout.cell_count % 2;
  feature.first_cell = layout.cell_count;
  feature.first_column = static_cast<u32>(layout.columns.size()) - (shares ? 1 : 0);
  feature.column_count = (cell_count + kColumnCells - 1) / kColumnCells;
  if (shares) {
    layout.columns.back().cell_count += cell_count;
    layout.cell_count += cell_count;
    return;
  }
  while (cell_count > 0) {
    layout.columns.push_back({layout.cell_count, min(cell_count, kColumnCells)});
    layout.cell_count += layout.columns.back().cell_count;
    cell_count -= layout.columns.back().cell_count;
  }
}

std::shared_ptr<const Layout> random_layout(Dice& dice, const std::vector<FeatureKind>& kinds) {
  const u32 sparse_percent = dice.pick({0U, 0U, 0U, 0U, 30U, 30U, 100U});
  const bool bundles = !dice.one_in(4);
  const bool even_cells = !dice.one_in(3);
  auto layout = std::make_shared<Layout>();
  for (const FeatureKind& kind : kinds) layout->features.push_back(kind.shape);

  std::vector<u32> order(kinds.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, {}, [&](u32 number) { return kinds[number].bundle; });
  std::vector<u32> sparse;
  u32 open_bundle = kNone;
  for (const u32 number : order) {
    if (kinds[number].shape.bin_count == 1) continue;
    if (dice.below(100) < sparse_percent) {
      sparse.push_back(number);
      continue;
    }
    const bool may_share = bundles && open_bundle != kNone && open_bundle == kinds[number].bundle;
    place_dense(*layout, layout->features[number], may_share, even_cells);
    open_bundle = kinds[number].bundle;
  }
  layout->first_sparse_cell = layout->cell_count;
  std::ranges::sort(sparse);
  for (const u32 number : sparse) {
    layout->features[number].first_cell = layout->cell_count;
    layout->cell_count += kinds[number].shape.bin_count - 1;
  }
  return layout;
}

void draw_row(Dice& dice, const std::vector<FeatureKind>& kinds, std::vector<u32>& bins) {
  std::vector<bool> bundle_taken(kBundleCount);
  for (std::size_t number = 0; number < kinds.size(); ++number) {
    const FeatureKind& kind = kinds[number];
    bool is_default = dice.below(100) < kind.default_percent;
    if (kind.bundle != kNone) {
      is_default = bundle_taken[kind.bundle] || !dice.one_in(3);
      if (!is_default) bundle_taken[kind.bundle] = true;
    }
    bins[number] = is_default ? kind.shape.default_bin : dice.below(kind.shape.bin_count);
    if (kind.copy_of != kNone) bins[number] = bins[kind.copy_of];
  }
}

Dataset random_set(Dice& dice, const std::vector<FeatureKind>& kinds, const std::shared_ptr<const Layout>& layout,
                   u32 row_count) {
  std::vector<u8> bytes(row_count * layout->row_bytes());
  std::vector<u64> starts{0};
  std::vector<u32> cells;
  std::vector<u32> bins(kinds.size());
  for (u32 row = 0; row < row_count; ++row) {
    draw_row(dice, kinds, bins);
    for (std::size_t number = 0; number < kinds.size(); ++number) {
      const FeatureLayout& feature = layout->features[number];
      if (bins[number] == feature.default_bin) continue;
      const u32 cell = cell_of_bin(feature, bins[number]);
      if (feature.column_count == 0) {
        cells.push_back(cell);
        continue;
      }
      const u32 column = feature.first_column + (cell - feature.first_cell) / kColumnCells;
      bytes[row * layout->row_bytes() + column] = static_cast<u8>(cell - layout->columns[column].first_cell + 1);
    }
    starts.push_back(cells.size());
  }
  Dataset set;
  set.layout = layout;
  set.row_count = row_count;
  set.bins = SharedArray(std::move(bytes));
  set.labels = SharedArray(std::vector<double>(row_count));
  if (layout->has_sparse()) {
    set.sparse_starts = SharedArray(std::move(starts));
    set.sparse_cells = SharedArray(std::move(cells));
  }
  return set;
}

}  // namespace

std::vector<Dataset> random_sets(Dice& dice, u32 feature_count, const std::vector<u32>& row_counts) {
  const std::vector<FeatureKind> kinds = random_kinds(dice, feature_count);
  std::vector<Dataset> sets;
  for (const u32 row_count : row_counts) {
    const auto layout = sets.empty() || dice.one_in(2) ? random_layout(dice, kinds) : sets.front().layout;
    sets.push_back(random_set(dice, kinds, layout, row_count));
  }
  return sets;
}

}  // namespace trainer::test
