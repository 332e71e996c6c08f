#include "engine/dataset/bins/bundles.h"

#include <algorithm>

namespace trainer {
namespace {

// Only the latest bundles take new features, which bounds the search's time and memory.
constexpr std::size_t kOpenBundles = 32;

class RowSet {
 public:
  explicit RowSet(std::size_t row_count) : words_(row_count / 64 + 1) {}

  [[nodiscard]] bool meets(const EntryRuns& runs) const {
    const auto holds = [this](BinEntry entry) { return (words_[entry.row / 64] >> entry.row % 64 & 1) != 0; };
    return std::ranges::any_of(runs, [&](auto run) { return std::ranges::any_of(run, holds); });
  }
  void add(const EntryRuns& runs) {
    for (const auto run : runs) {
      for (const BinEntry entry : run) words_[entry.row / 64] |= u64{1} << entry.row % 64;
    }
  }

 private:
  std::vector<u64> words_;
};

struct Candidate {
  Bundle features;
  u32 cell_count = 0;
  std::size_t entry_count = 0;
  RowSet rows;
};

// First fit in file order, latest bundle first, since the flags of one variable are neighbours.
std::vector<Candidate> fit_features(std::span<const FeatureLayout> features, std::span<const u32> listed,
                                    std::span<const EntryRuns> entries, std::size_t row_count, bool share) {
  std::vector<Candidate> all;
  for (const u32 feature : listed) {
    const u32 cells = features[feature].bin_count - 1;
    if (cells == 0) continue;
    const auto open = std::span(all).last(share ? min(all.size(), kOpenBundles) : 0);
    const auto fit = std::find_if(open.rbegin(), open.rend(), [&](const Candidate& candidate) {
      return candidate.cell_count + cells <= kColumnCells && !candidate.rows.meets(entries[feature]);
    });
    const bool fits = fit != open.rend();
    if (!fits && all.size() >= kOpenBundles) all[all.size() - kOpenBundles].rows = RowSet(0);
    Candidate& home = fits ? *fit : all.emplace_back(Candidate{{}, 0, 0, RowSet(row_count)});
    home.features.push_back(feature);
    home.cell_count += cells;
    home.rows.add(entries[feature]);
    for (const auto run : entries[feature]) home.entry_count += run.size();
  }
  return all;
}

}  // namespace

FeatureLayout shape_of(const Feature& feature, u32 default_bin) {
  return {feature.bin_count(),
          default_bin,
          feature.missing_bin(),
          feature.bin_of(0),
          feature.categorical() ? 1U : 0U,
          0,
          0,
          0};
}

std::vector<Bundle> find_bundles(std::span<const FeatureLayout> features, std::span<const u32> listed,
                                 std::span<const EntryRuns> entries, std::size_t row_count,
                                 const StorageOptions& options) {
  std::vector<Candidate> candidates = fit_features(features, listed, entries, row_count, options.enable_bundle);
  const auto is_thin = [&](const Candidate& candidate) {
    return static_cast<double>(candidate.entry_count) < options.sparse_below * static_cast<double>(row_count);
  };
  if (static_cast<std::size_t>(std::ranges::count_if(candidates, is_thin)) >= options.least_sparse_columns) {
    std::erase_if(candidates, is_thin);
  }
  std::vector<Bundle> bundles(candidates.size());
  std::ranges::transform(candidates, bundles.begin(), &Candidate::features);
  return bundles;
}

bool has_conflict(const Bundle& bundle, std::span<const EntryRuns> entries, std::size_t row_count) {
  RowSet rows(row_count);
  for (const u32 feature : bundle) {
    if (rows.meets(entries[feature])) return true;
    rows.add(entries[feature]);
  }
  return false;
}

Layout make_layout(std::vector<FeatureLayout> features, std::span<const Bundle> bundles) {
  Layout layout;
  for (FeatureLayout& feature : features) feature.first_cell = feature.first_column = feature.column_count = 0;
  u32 cell = 0;
  for (const Bundle& bundle : bundles) {
    cell += cell % 2;
    const u32 first_cell = cell;
    for (const u32 number : bundle) {
      FeatureLayout& feature = features[number];
      feature.first_cell = cell;
      feature.first_column = static_cast<u32>(layout.columns.size());
      feature.column_count = columns_needed(feature);
      cell += feature.bin_count - 1;
    }
    for (u32 at = first_cell; at < cell; at += kColumnCells)
      layout.columns.push_back({at, min(kColumnCells, cell - at)});
  }
  layout.first_sparse_cell = cell;
  for (FeatureLayout& feature : features) {
    if (feature.column_count > 0 || feature.bin_count == 1) continue;
    feature.first_cell = cell;
    cell += feature.bin_count - 1;
  }
  layout.cell_count = cell;
  layout.features = std::move(features);
  return layout;
}

std::vector<Bundle> bundles_of(const Layout& layout) {
  std::vector<Bundle> bundles(layout.columns.size());
  for (u32 feature = 0; feature < layout.features.size(); ++feature) {
    if (layout.features[feature].column_count > 0) bundles[layout.features[feature].first_column].push_back(feature);
  }
  std::erase(bundles, Bundle());
  return bundles;
}

}  // namespace trainer
