#include "engine/dataset/gather.h"

#include <algorithm>

#include "engine/base/file.h"
#include "engine/base/large_array.h"
#include "engine/base/parallel.h"

namespace trainer {
namespace {

constexpr std::size_t kGatherGrain = 16384;

// Each row has `width` values. An absent array stays absent.
template <typename T>
SharedArray<T> gather(const SharedArray<T>& values, std::span<const u32> rows, const std::string& scratch_folder,
                      std::size_t width = 1) {
  if (values.empty()) return {};
  const LargeArray<T> out(rows.size() * width, scratch_folder);
  parallel_ranges(rows.size(), kGatherGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) std::copy_n(&values[rows[i] * width], width, &out[i * width]);
  });
  return out.share();
}

void gather_sparse(const Dataset& data, std::span<const u32> rows, const std::string& scratch_folder, Dataset& out) {
  const LargeArray<u64> starts(rows.size() + 1, scratch_folder);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    starts[i + 1] = starts[i] + data.sparse_starts[rows[i] + 1] - data.sparse_starts[rows[i]];
  }
  const LargeArray<u32> cells(starts.back(), scratch_folder);
  parallel_ranges(rows.size(), kGatherGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      std::copy_n(data.sparse_cells.data() + data.sparse_starts[rows[i]], starts[i + 1] - starts[i],
                  cells.data() + starts[i]);
    }
  });
  out.sparse_starts = starts.share();
  out.sparse_cells = cells.share();
}

// Keeps only the values that the rows have.
Slice gather_slice(const Slice& slice, std::span<const u32> rows) {
  std::vector<u32> new_place(slice.values.size(), kNone);
  for (const u32 row : rows) new_place[slice.value_of_row[row]] = 0;
  Slice out{slice.column, {}, {}};
  for (std::size_t place = 0; place < new_place.size(); ++place) {
    if (new_place[place] == kNone) continue;
    new_place[place] = static_cast<u32>(out.values.size());
    out.values.push_back(slice.values[place]);
  }
  std::vector<u32> places(rows.size());
  std::ranges::transform(rows, places.begin(), [&](u32 row) { return new_place[slice.value_of_row[row]]; });
  out.value_of_row = SharedArray<u32>(std::move(places));
  return out;
}

}  // namespace

Dataset gather_rows(const Dataset& data, std::span<const u32> rows, const std::string& scratch_folder) {
  Dataset out;
  out.layout = data.layout;
  out.row_count = rows.size();
  if (data.layout) out.bins = gather(data.bins, rows, scratch_folder, data.layout->row_bytes());
  if (!data.sparse_starts.empty()) gather_sparse(data, rows, scratch_folder, out);
  out.values = gather(data.values, rows, scratch_folder, data.values_per_row());
  out.labels = gather(data.labels, rows, scratch_folder);
  out.more_labels = gather(data.more_labels, rows, scratch_folder, data.more_label_count());
  out.weights = gather(data.weights, rows, scratch_folder);
  out.init_scores = gather(data.init_scores, rows, scratch_folder);
  return out;
}

SharedArray<double> gather_scores(const SharedArray<double>& scores, std::span<const u32> rows, std::size_t width) {
  return gather(scores, rows, {}, width);
}

NamedSet gather_rows(const NamedSet& table, std::span<const u32> rows, const std::string& scratch_folder) {
  NamedSet out;
  out.name = table.name;
  out.is_test = table.is_test;
  out.data = gather_rows(table.data, rows, scratch_folder);
  out.times = gather(table.times, rows, scratch_folder);
  for (const auto& [key, scores] : table.side_scores) {
    out.side_scores[key] =
        gather(scores, rows, scratch_folder, scores.size() / max<std::size_t>(table.data.row_count, 1));
  }
  for (const Slice& slice : table.slices) out.slices.push_back(gather_slice(slice, rows));
  const LargeArray<u32> file_rows(rows.size(), scratch_folder);
  std::ranges::transform(rows, file_rows.begin(), [&](u32 row) { return table.file_row(row); });
  out.file_rows = file_rows.share();
  return out;
}

}  // namespace trainer
