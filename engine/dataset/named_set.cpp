#include "engine/dataset/named_set.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/dataset/gather.h"
#include "shaders/common/random.h"

namespace trainer {
namespace {

// Gives `taken`, which holds `rows` of `data`, its groups and row numbers.
void renumber(const Dataset& data, std::span<const u32> rows, Dataset& taken) {
  std::vector<u32> starts;
  for (const u32 start : data.group_starts) {
    const auto place = static_cast<u32>(std::ranges::lower_bound(rows, start) - rows.begin());
    if (starts.empty() || starts.back() != place) starts.push_back(place);
  }
  taken.group_starts = SharedArray<u32>(std::move(starts));
  if (data.row_numbers.empty()) return;

  std::vector<u32> numbers(rows.size());
  std::ranges::transform(rows, numbers.begin(), [&](u32 row) { return data.row_numbers[row]; });
  taken.row_numbers = SharedArray<u32>(places_in_order(numbers));
}

// [cell + 1], after a 0 for no cell. A hash names the feature and the bin, which every layout agrees on.
std::vector<u64> cell_hashes(const Layout& layout) {
  std::vector<u64> hashes(layout.cell_count + 1);
  for (u32 number = 0; number < layout.features.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    for (u32 cell = feature.first_cell; cell + 1 < feature.first_cell + feature.bin_count; ++cell) {
      hashes[cell + 1] = subkey(mix64(number), bin_of_cell(feature, cell));
    }
  }
  return hashes;
}

u64 hash_row(const Dataset& data, std::size_t row, std::span<const u64> hashes) {
  const Layout& layout = *data.layout;
  u64 hash = 0;
  const u8* bytes = data.bins.data() + row * layout.row_bytes();
  for (const Column& column : layout.columns) {
    const u32 byte = *bytes++;
    hash += hashes[byte == 0 ? 0 : column.first_cell + byte];
  }
  if (layout.has_sparse()) {
    for (u64 at = data.sparse_starts[row]; at < data.sparse_starts[row + 1]; ++at)
      hash += hashes[data.sparse_cells[at] + 1];
  }
  for (const SharedArray<double>* values : {&data.labels, &data.weights, &data.init_scores}) {
    hash = subkey(hash, values->empty() ? 0 : std::bit_cast<u64>((*values)[row]));
  }
  const std::size_t more = data.more_label_count();
  for (const double label : data.more_labels.subspan(row * more, more)) hash = subkey(hash, std::bit_cast<u64>(label));
  for (const double value : data.values.subspan(row * data.values_per_row(), data.values_per_row())) {
    hash = subkey(hash, std::isnan(value) ? 1 : std::bit_cast<u64>(value));
  }
  // A group is known by its first row.
  if (!data.group_starts.empty())
    hash = subkey(hash, data.row_number(*std::prev(std::ranges::upper_bound(data.group_starts, row))));
  return subkey(hash, data.row_number(row));
}

}  // namespace

Dataset take_rows(const Dataset& data, std::span<const u32> rows) {
  Dataset taken = gather_rows(data, rows, {});
  renumber(data, rows, taken);
  return taken;
}

NamedSet take_rows(const NamedSet& table, std::span<const u32> rows, const std::string& scratch_folder) {
  NamedSet taken = gather_rows(table, rows, scratch_folder);
  renumber(table.data, rows, taken.data);
  return taken;
}

std::vector<u32> places_in_order(std::span<const u32> numbers) {
  std::vector<u32> order(numbers.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::sort(order, {}, [&](u32 index) { return numbers[index]; });
  std::vector<u32> places(numbers.size());
  for (u32 place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

u64 fingerprint(const Dataset& data) {
  constexpr std::size_t kGrain = 16384;
  const std::vector<u64> hashes = cell_hashes(*data.layout);
  std::atomic<u64> total = 0;
  parallel_ranges(data.row_count, kGrain, [&](std::size_t begin, std::size_t end) {
    u64 sum = 0;
    for (std::size_t row = begin; row < end; ++row) sum += hash_row(data, row, hashes);
    total += sum;
  });
  return total;
}

}  // namespace trainer
