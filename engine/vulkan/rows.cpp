#include "engine/vulkan/rows.h"

#include <algorithm>

#include "engine/base/error.h"

namespace trainer::vulkan {
namespace {

// Shaders index a block's arrays with 32-bit offsets.
constexpr u64 kMaxArrayBytes = (u64{1} << 31) - 1;
// At 1,024 rows a workgroup, a block stays within the 65,535 workgroups that every device allows.
constexpr u64 kMaxBlockRows = u64{60} << 20;

// The end of the block that starts at `first`.
std::size_t block_end(const Dataset& data, std::size_t first, u64 max_bytes, u32 tree_count) {
  const u64 bytes_per_row = std::max<u64>(data.layout->row_bytes(), u64{sizeof(GradientPair)} * tree_count);
  const u64 max_rows = std::clamp<u64>(max_bytes / bytes_per_row, 1, kMaxBlockRows);
  // Blocks of equal size share each wave's work evenly.
  const u64 rest = data.row_count - first;
  const u64 block_count = (rest + max_rows - 1) / max_rows;
  std::size_t end =
      first + (data.group_starts.empty() ? (rest + block_count - 1) / block_count : std::min(rest, max_rows));
  if (data.layout->has_sparse()) {
    const auto past = std::ranges::upper_bound(data.sparse_starts, data.sparse_starts[first] + max_bytes / sizeof(u32));
    end = std::min<std::size_t>(end, past - data.sparse_starts.begin() - 1);
  }
  if (!data.group_starts.empty()) end = *(std::ranges::upper_bound(data.group_starts, end) - 1);
  if (end == first) {
    fail(Fault::kDevice, "a row or query does not fit the device's largest allocation of {} bytes; use --backend cpu",
         max_bytes);
  }
  return end;
}

Block upload_block(const compute::Device& device, const Dataset& data, std::size_t first, std::size_t end) {
  const std::size_t count = end - first;
  const std::size_t row_bytes = data.layout->row_bytes();
  Block block;
  block.first = static_cast<u32>(first);
  block.row_count = static_cast<u32>(count);
  block.first_number = data.first_row + block.first;
  block.bins = compute::upload(device, data.bins.subspan(first * row_bytes, count * row_bytes), "the bins");
  if (!data.row_numbers.empty()) {
    block.row_numbers = compute::upload(device, data.row_numbers.subspan(first, count), "row numbers");
  }
  if (data.layout->has_sparse()) {
    const u64 base = data.sparse_starts[first];
    std::vector<u32> starts(count + 1);
    for (std::size_t row = 0; row <= count; ++row)
      starts[row] = static_cast<u32>(data.sparse_starts[first + row] - base);
    block.sparse_starts = compute::upload(device, starts, "sparse rows");
    block.sparse_cells = compute::upload(device, data.sparse_cells.subspan(base, starts.back()), "sparse rows");
  }
  return block;
}

// Keeps the blocks that are there if they have the right sizes already.
void divide(const compute::Device& device, SetRows& set, u32 tree_count) {
  const u64 max_bytes = std::min(device.info().max_allocation_bytes, kMaxArrayBytes);
  std::vector<std::size_t> ends;
  for (std::size_t first = 0; first < set.data.row_count; first = ends.back()) {
    ends.push_back(block_end(set.data, first, max_bytes, tree_count));
  }
  const auto end_of = [](const Block& block) { return std::size_t{block.first} + block.row_count; };
  if (std::ranges::equal(ends, set.blocks, {}, {}, end_of)) return;
  set.blocks.clear();
  std::size_t first = 0;
  for (const std::size_t end : ends) {
    set.blocks.push_back(upload_block(device, set.data, first, end));
    first = end;
  }
}

}  // namespace

void Rows::load(std::span<const Dataset> datasets) {
  sets.clear();
  for (const Dataset& data : datasets) divide(device, sets.emplace_back(SetRows{data, {}}), 1);
}

void Rows::prepare(u32 tree_count) {
  for (SetRows& set : sets) {
    divide(device, set, tree_count);
    for (Block& block : set.blocks) {
      const std::size_t count = std::size_t{block.row_count} * tree_count;
      if (block.leaves.size() == count) continue;
      block.leaves = compute::Tensor<u16>(device, count, "leaf numbers");
      if (&set == &sets.front()) block.gradients = compute::Tensor<GradientPair>(device, count, "gradients");
    }
  }
  largest = compute::Tensor<GradientPair>(device, tree_count, "gradients");
  largest.fill(0);
}

}  // namespace trainer::vulkan
