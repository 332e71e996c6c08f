#include "engine/data/table.h"

#include <algorithm>
#include <numeric>

#include "engine/data/gather.h"
#include "engine/data/io/block_checksum.h"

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

  std::vector<u32> in_file_order(rows.size());
  std::iota(in_file_order.begin(), in_file_order.end(), 0U);
  std::ranges::sort(in_file_order, {}, [&](u32 place) { return data.row_numbers[rows[place]]; });
  std::vector<u32> numbers(rows.size());
  for (u32 number = 0; number < rows.size(); ++number) numbers[in_file_order[number]] = number;
  taken.row_numbers = SharedArray<u32>(std::move(numbers));
}

}  // namespace

Dataset take_rows(const Dataset& data, std::span<const u32> rows) {
  Dataset taken = gather_rows(data, rows, {});
  renumber(data, rows, taken);
  return taken;
}

Table take_rows(const Table& table, std::span<const u32> rows, const std::string& scratch_folder) {
  Table taken = gather_rows(table, rows, scratch_folder);
  renumber(table.data, rows, taken.data);
  return taken;
}

u64 fingerprint(const Dataset& data) {
  std::vector<u64> sums = {data.row_count, data.first_row};
  for (const std::string_view bytes :
       {bytes_of(data.layout->features), bytes_of(data.bins), bytes_of(data.sparse_starts), bytes_of(data.sparse_cells),
        bytes_of(data.labels), bytes_of(data.weights), bytes_of(data.init_scores), bytes_of(data.group_starts),
        bytes_of(data.row_numbers)}) {
    sums.push_back(block_checksum(bytes));
  }
  return block_checksum(bytes_of(sums));
}

}  // namespace trainer
