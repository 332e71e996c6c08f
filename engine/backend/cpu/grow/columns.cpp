#include "engine/backend/cpu/grow/columns.h"

#include <algorithm>
#include <numeric>

#include "engine/backend/cpu/grow/tile_sums.h"
#include "engine/base/parallel.h"

namespace trainer::cpu {
namespace {

// The first place from `at` whose value is not below `value`; cheap when that is near.
std::size_t gallop(std::span<const u32> values, std::size_t at, u32 value) {
  std::size_t step = 1;
  for (; at + step < values.size() && values[at + step] < value; step *= 2) at += step;
  const auto window = values.subspan(at, min(step, values.size() - at));
  return at + (std::ranges::lower_bound(window, value) - window.begin());
}

template <typename Code>
void mark_dense(const Code* codes, const u8* goes_left, std::span<const u32> rows, u8* __restrict flags) {
  const std::size_t count = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) flags[i] = goes_left[codes[rows[i]]];
}

}  // namespace

// An odd number of cache lines between columns spreads them over the cache's sets.
Columns::Columns(const Dataset& set)
    : layout_(set.layout),
      stride_((divide_up(set.row_count, kCacheLineBytes) | 1) * kCacheLineBytes),
      bytes_(stride_ * layout_->columns.size() + kCacheLineBytes),
      long_codes_(layout_->features.size()) {
  copy_dense(set);
  if (layout_->has_sparse()) copy_sparse(set);
}

void Columns::copy_dense(const Dataset& set) {
  constexpr std::size_t kTaskRows = 4096;
  constexpr std::size_t kCachedRows = 256;
  std::vector<u32> long_features;
  std::vector<u32> byte_columns;
  for (u32 number = 0; number < layout_->features.size(); ++number) {
    const FeatureLayout& feature = layout_->features[number];
    if (feature.column_count == 1 && feature.first_cell == layout_->columns[feature.first_column].first_cell) {
      byte_columns.push_back(feature.first_column);
    } else if (feature.column_count > 1) {
      long_features.push_back(number);
      long_codes_[number] = Buffer<u16>(set.row_count);
    }
  }
  const std::size_t row_bytes = layout_->row_bytes();
  parallel_ranges(set.row_count, kTaskRows, [&](std::size_t first_row, std::size_t end_row) {
    for (std::size_t begin = first_row; begin < end_row; begin += kCachedRows) {
      const std::size_t end = min(end_row, begin + kCachedRows);
      for (const u32 column : byte_columns) {
        const u8* from = &set.bins[column];
        u8* __restrict to = &bytes_[column * stride_];
        for (std::size_t row = begin; row < end; ++row) to[row] = from[row * row_bytes];
      }
      for (const u32 number : long_features) {
        const FeatureLayout& feature = layout_->features[number];
        for (std::size_t row = begin; row < end; ++row) {
          u32 code = 0;
          for (u32 part = 0; part < feature.column_count; ++part) {
            const u32 byte = set.bins[row * row_bytes + feature.first_column + part];
            code += byte + (byte != 0 ? part * kColumnCells : 0);
          }
          long_codes_[number][row] = static_cast<u16>(code);
        }
      }
    }
  });
  std::erase_if(long_features, [&](u32 number) { return layout_->features[number].categorical == 0; });
  for (const u32 number : long_features) level_rows_.try_emplace(number);
  parallel_for(long_features.size(), [&](std::size_t index) { list_levels(long_features[index], set.row_count); });
}

void Columns::list_levels(u32 feature, std::size_t row_count) {
  const std::span<const u16> codes(long_codes_[feature].data(), row_count);
  LevelRows& levels = level_rows_.at(feature);
  levels = {std::vector<u32>(layout_->features[feature].bin_count + 1), Buffer<u32>(row_count)};
  for (const u16 code : codes) ++levels.starts[code + 1];
  std::partial_sum(levels.starts.begin(), levels.starts.end(), levels.starts.begin());
  std::vector<u32> next = levels.starts;
  for (u32 row = 0; row < row_count; ++row) levels.rows[next[codes[row]]++] = row;
}

void Columns::copy_sparse(const Dataset& set) {
  const u32 first_cell = layout_->first_sparse_cell;
  std::vector<u32> feature_of_cell(layout_->cell_count - first_cell);
  for (u32 number = 0; number < layout_->features.size(); ++number) {
    const FeatureLayout& feature = layout_->features[number];
    if (feature.column_count != 0 || feature.bin_count == 1) continue;
    std::fill_n(&feature_of_cell[feature.first_cell - first_cell], feature.bin_count - 1, number);
  }
  entry_starts_.assign(layout_->features.size() + 1, 0);
  for (u64 at = set.sparse_starts.front(); at < set.sparse_starts.back(); ++at) {
    ++entry_starts_[feature_of_cell[set.sparse_cells[at] - first_cell] + 1];
  }
  std::partial_sum(entry_starts_.begin(), entry_starts_.end(), entry_starts_.begin());
  entry_rows_ = Buffer<u32>(entry_starts_.back());
  entry_codes_ = Buffer<u16>(entry_starts_.back());
  std::vector<u64> next = entry_starts_;
  for (u32 row = 0; row < set.row_count; ++row) {
    for (u64 at = set.sparse_starts[row]; at < set.sparse_starts[row + 1]; ++at) {
      const u32 number = feature_of_cell[set.sparse_cells[at] - first_cell];
      entry_rows_[next[number]] = row;
      entry_codes_[next[number]++] = static_cast<u16>(set.sparse_cells[at] - layout_->features[number].first_cell + 1);
    }
  }
}

SplitTest Columns::make_test(u32 feature, u32 choice, std::span<const u32> left_bins) const {
  const FeatureLayout& place = layout_->features[feature];
  const auto goes_left = [&](u32 bin) -> u8 {
    if (place.categorical != 0) return (left_bins[bin / 32] >> (bin % 32)) & 1;
    return numeric_goes_left(place, choice, bin) ? 1 : 0;
  };
  const Column column =
      place.column_count == 1 ? layout_->columns[place.first_column] : Column{place.first_cell, place.bin_count - 1};
  SplitTest test{feature,
                 std::vector<u8>(max<std::size_t>(kCodes, column.cell_count + 1), goes_left(place.default_bin))};
  if (place.bin_count == 1) return test;
  const std::span<u8> cells(&test.goes_left[1 + place.first_cell - column.first_cell], place.bin_count - 1);
  if (place.categorical == 0) {
    const u32 threshold = choice >> 1;
    const std::size_t left_count = min<std::size_t>(cells.size(), threshold + (threshold < place.default_bin ? 1 : 0));
    std::ranges::fill(cells.first(left_count), u8{1});
    std::ranges::fill(cells.subspan(left_count), u8{0});
    cells.back() =
        goes_left(bin_of_cell(place, place.first_cell + place.bin_count - 2));  // it may be the missing bin's
    return test;
  }
  std::ranges::fill(cells, u8{0});
  const LevelRows* levels = place.column_count > 1 ? &level_rows_.at(feature) : nullptr;
  std::size_t left_count = 0;
  for (u32 word = 0; word < left_bins.size(); ++word) {
    for (u32 bits = left_bins[word]; bits != 0; bits &= bits - 1) {
      const u32 bin = 32 * word + std::countr_zero(bits);
      if (bin >= place.bin_count) break;
      const u32 code = bin == place.default_bin ? 0 : 1 + cell_of_bin(place, bin) - place.first_cell;
      if (code != 0) cells[code - 1] = 1;
      if (levels == nullptr) continue;
      test.left_rows.emplace_back(levels->rows.data() + levels->starts[code],
                                  levels->rows.data() + levels->starts[code + 1]);
      left_count += test.left_rows.back().size();
    }
  }
  if (levels != nullptr) test.left_share = static_cast<double>(left_count) / max(1U, levels->starts.back());
  return test;
}

std::optional<RowBits> Columns::take_left(const SplitTest& test, RowBits& rows) const {
  if (!rows.is_dense()) return std::nullopt;
  if (const u8* codes = byte_codes(test.feature)) return rows.take(codes + rows.first_row(), test.goes_left.data());
  if (test.left_rows.empty() || test.left_share * rows.run_rows() > rows.count()) return std::nullopt;
  return rows.take(test.left_rows);
}

void Columns::mark(const SplitTest& test, std::span<const u32> rows, u8* flags) const {
  const FeatureLayout& place = layout_->features[test.feature];
  if (place.column_count != 0) {
    with_codes(test.feature, [&](const auto* codes) { mark_dense(codes, test.goes_left.data(), rows, flags); });
  } else {
    std::fill_n(flags, rows.size(), test.goes_left[0]);
    if (place.bin_count > 1) mark_sparse(test, rows, flags);
  }
}

void Columns::mark_sparse(const SplitTest& test, std::span<const u32> rows, u8* flags) const {
  const u64 start = entry_starts_[test.feature];
  const std::span<const u32> entries(entry_rows_.data() + start, entry_starts_[test.feature + 1] - start);
  std::size_t at = 0;
  std::size_t entry = 0;
  while (at < rows.size() && entry < entries.size()) {
    if (rows[at] < entries[entry]) {
      at = gallop(rows, at, entries[entry]);
    } else if (entries[entry] < rows[at]) {
      entry = gallop(entries, entry, rows[at]);
    } else {
      flags[at++] = test.goes_left[entry_codes_[start + entry++]];
    }
  }
}

}  // namespace trainer::cpu
