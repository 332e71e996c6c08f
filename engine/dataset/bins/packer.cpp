#include "engine/dataset/bins/packer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/base/block_checksum.h"
#include "engine/base/parallel.h"

namespace trainer {
namespace {

std::vector<Bundle> singletons(std::span<const u32> features) {
  std::vector<Bundle> bundles;
  for (const u32 feature : features) bundles.push_back({feature});
  return bundles;
}

// Writes the cell that is `offset` after the first of the column at `first_byte`.
void put_cell(u8* first_byte, u32 offset) {
  first_byte[offset / kColumnCells] = static_cast<u8>(offset % kColumnCells + 1);
}

}  // namespace

void Packer::Listing::end_run(u32 feature) {
  if (entries.size() > (runs.empty() ? 0 : runs.back().end))
    runs.push_back({feature, static_cast<u32>(entries.size())});
}

template <typename Visit>
void Packer::Listing::for_each_run(Visit visit) const {
  u32 begin = 0;
  for (const Run run : runs) {
    visit(run.feature, stored.subspan(begin, run.end - begin));
    begin = run.end;
  }
}

Packer::Packer(std::vector<FeatureLayout> features, std::vector<u32> direct, std::size_t row_count,
               std::size_t piece_count, std::string scratch_folder)
    : direct_(std::move(direct)),
      staged_(make_layout(std::move(features), singletons(direct_))),
      row_count_(row_count),
      scratch_folder_(std::move(scratch_folder)),
      row_bytes_(staged_.row_bytes()),
      bins_(row_count * row_bytes_, scratch_folder_),
      listings_(piece_count) {
  if (scratch_folder_.empty()) return;
  spill_ = std::make_unique<Spill>();
  spill_->file = File::temporary(scratch_folder_);
}

std::vector<u32> Packer::direct_features(const Layout& layout) {
  std::vector<u32> direct;
  for (const Bundle& bundle : bundles_of(layout)) {
    if (bundle.size() > 1) break;
    direct.push_back(bundle.front());
  }
  return direct;
}

void Packer::put(std::size_t piece, std::size_t first_row, u32 feature, std::span<const u16> bins) {
  const FeatureLayout place = staged_.features[feature];
  if (place.column_count == 0) {
    Listing& listing = listings_[piece];
    for (std::size_t i = 0; i < bins.size(); ++i) {
      if (bins[i] != place.default_bin) listing.entries.push_back({static_cast<u32>(first_row + i), bins[i]});
    }
    listing.end_run(feature);
    return;
  }
  const std::size_t stride = row_bytes_;
  u8* out = bins_.data() + first_row * stride + place.first_column;
  if (place.column_count == 1) {
    for (const u32 bin : bins) {
      *out = static_cast<u8>((bin + static_cast<u32>(bin < place.default_bin)) *
                             static_cast<u32>(bin != place.default_bin));
      out += stride;
    }
    return;
  }
  for (const u32 bin : bins) {
    const u32 offset = cell_of_bin(place, bin) - place.first_cell;
    if (bin != place.default_bin && offset < place.column_count * kColumnCells) put_cell(out, offset);
    out += stride;
  }
}

void Packer::put(std::size_t piece, std::size_t first_row, u32 feature, std::span<const u16> bins,
                 std::span<const u32> rows, std::size_t row_count, u16 absent_bin) {
  const FeatureLayout& place = staged_.features[feature];
  if (place.column_count > 0 || absent_bin != place.default_bin) {
    std::vector<u16> all(row_count, absent_bin);
    for (std::size_t i = 0; i < bins.size(); ++i) all[rows[i]] = bins[i];
    put(piece, first_row, feature, all);
    return;
  }
  Listing& listing = listings_[piece];
  for (std::size_t i = 0; i < bins.size(); ++i) {
    if (bins[i] != place.default_bin) listing.entries.push_back({static_cast<u32>(first_row + rows[i]), bins[i]});
  }
  listing.end_run(feature);
}

void Packer::end_piece(std::size_t piece) {
  Listing& listing = listings_[piece];
  if (spill_ && !listing.entries.empty()) {
    const std::lock_guard lock(spill_->mutex);
    listing.spill_offset = spill_->file->size_bytes();
    spill_->file->append(bytes_of(listing.entries));
    listing.entries.clear();
  }
  listing.entries.shrink_to_fit();
}

void Packer::find_listings() {
  if (spill_ && spill_->file->size_bytes() > 0) spill_->mapped = spill_->file->map();
  for (Listing& listing : listings_) {
    listing.stored = listing.entries;
    if (listing.runs.empty() || !listing.entries.empty()) continue;
    listing.stored = {reinterpret_cast<const BinEntry*>(&spill_->mapped[listing.spill_offset]),
                      listing.runs.back().end};
  }
}

bool Packer::add_missing_bin(u32 feature) {
  FeatureLayout& place = staged_.features[feature];
  place.missing_bin = place.bin_count++;
  return place.column_count == 0 || place.column_count == columns_needed(place);
}

std::shared_ptr<const Layout> Packer::choose_layout(const StorageOptions& options,
                                                    const std::shared_ptr<const Layout>& like) const {
  std::vector<EntryRuns> entries(staged_.features.size());
  for (const Listing& listing : listings_) {
    listing.for_each_run([&](u32 feature, std::span<const BinEntry> run) { entries[feature].push_back(run); });
  }
  const auto is_broken = [&](const Bundle& bundle) {
    return bundle.size() > 1 && has_conflict(bundle, entries, row_count_);
  };
  if (like && std::ranges::none_of(bundles_of(*like), is_broken)) return like;

  std::vector<u32> listed;
  for (u32 feature = 0; feature < entries.size(); ++feature) {
    if (staged_.features[feature].column_count == 0) listed.push_back(feature);
  }
  std::vector<Bundle> bundles = singletons(direct_);
  std::ranges::move(find_bundles(staged_.features, listed, entries, row_count_, options), std::back_inserter(bundles));
  return std::make_shared<Layout>(make_layout(staged_.features, bundles));
}

void Packer::widen_rows(std::size_t row_bytes) {
  constexpr std::size_t kGrain = 4096;
  const LargeArray<u8> wide(row_count_ * row_bytes, scratch_folder_);
  parallel_ranges(row_bytes_ > 0 ? row_count_ : 0, kGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      std::copy_n(&bins_[row * row_bytes_], row_bytes_, &wide[row * row_bytes]);
    }
  });
  bins_ = wide;
  row_bytes_ = row_bytes;
}

void Packer::store_listed(const Layout& layout, Dataset& data) {
  // A row's count goes two places up, so that filling moves each start into its own place.
  const LargeArray<u64> starts(layout.has_sparse() ? row_count_ + 2 : 0, scratch_folder_);
  const auto for_each_entry = [&](bool sparse, const auto& visit) {
    parallel_for(listings_.size(), [&](std::size_t piece) {
      listings_[piece].for_each_run([&](u32 feature, std::span<const BinEntry> run) {
        const FeatureLayout place = layout.features[feature];
        if ((place.column_count == 0) != sparse) return;
        for (const BinEntry entry : run) visit(place, std::size_t{entry.row}, cell_of_bin(place, entry.bin));
      });
    });
  };
  for_each_entry(false, [&](const FeatureLayout& place, std::size_t row, u32 cell) {
    put_cell(&bins_[row * row_bytes_ + place.first_column], cell - layout.columns[place.first_column].first_cell);
  });
  if (!layout.has_sparse()) return;
  for_each_entry(true, [&](const FeatureLayout&, std::size_t row, u32) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const LargeArray<u32> cells(starts.back(), scratch_folder_);
  for_each_entry(true, [&](const FeatureLayout&, std::size_t row, u32 cell) { cells[starts[row + 1]++] = cell; });
  data.sparse_starts = starts.share().slice(0, row_count_ + 1);
  data.sparse_cells = cells.share();
}

Dataset Packer::finish(const StorageOptions& options, const std::shared_ptr<const Layout>& like) {
  find_listings();
  Dataset data;
  data.layout = choose_layout(options, like);
  data.row_count = row_count_;
  if (data.layout->row_bytes() != row_bytes_) widen_rows(data.layout->row_bytes());
  store_listed(*data.layout, data);
  data.bins = bins_.share();
  listings_.clear();
  spill_.reset();
  return data;
}

}  // namespace trainer
