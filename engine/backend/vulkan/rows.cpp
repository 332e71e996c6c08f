#include "engine/backend/vulkan/rows.h"

#include <algorithm>

#include "engine/base/error.h"
#include "shaders/common/sums.h"

namespace trainer::vulkan {
namespace {

using compute::Placement;

// Shaders index a block's arrays with 32-bit offsets.
constexpr u64 kMaxArrayBytes = (u64{1} << 31) - 1;
// At 1,024 rows a workgroup, a block stays within the 65,535 workgroups that every device allows.
constexpr u64 kMaxBlockRows = u64{60} << 20;
// An array is streamed whole or not at all, so a set that will not fit has at least this many blocks, if they
// are still large enough to keep a GPU busy.
constexpr u64 kStreamedBlocks = 8;
constexpr u64 kLeastStreamedBlockBytes = 16 << 20;

// What must stay on the device beside the rows: 32 histograms a tree, in the half of the free memory that the
// grower gives them, and a share for small state, for the pool's gaps and for the driver.
u64 headroom_bytes(const Layout& layout, u32 tree_count, u64 limit_bytes) {
  return 64 * sizeof(Cell) * layout.cell_count * tree_count + std::min<u64>(limit_bytes / 8, 256 << 20);
}

// The size of a block's largest array.
u64 max_array_bytes(const compute::Device& device, const Dataset& data, u32 tree_count) {
  // One step covers a block, and reads its bins once for each tree.
  const u64 step_bytes = std::max(device.info().submission_bytes / tree_count, kLeastStreamedBlockBytes);
  const u64 allowed = std::min({device.info().max_allocation_bytes, kMaxArrayBytes, step_bytes});
  const u64 bin_bytes = data.bins.size() + data.sparse_cells.size() * sizeof(u32);
  // Scores, gradients and the two lists of entries have 8 bytes a row and tree.
  const u64 state_bytes = sizeof(u64) * data.row_count * tree_count;
  if (bin_bytes + 4 * state_bytes <= device.memory().limit_bytes) return allowed;
  return std::min(allowed, std::max(std::max(bin_bytes, state_bytes) / kStreamedBlocks, kLeastStreamedBlockBytes));
}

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

DeviceRows upload_block(const compute::Device& device, const Dataset& data, std::size_t first, std::size_t end) {
  const std::size_t count = end - first;
  const std::size_t row_bytes = data.layout->row_bytes();
  DeviceRows block;
  block.first = static_cast<u32>(first);
  block.row_count = static_cast<u32>(count);
  block.first_number = data.first_row + block.first;
  block.bins =
      compute::upload(device, data.bins.subspan(first * row_bytes, count * row_bytes), "the bins", Placement::kRows);
  if (!data.row_numbers.empty()) {
    block.row_numbers =
        compute::upload(device, data.row_numbers.subspan(first, count), "row numbers", Placement::kRows);
  }
  if (data.layout->has_sparse()) {
    const u64 base = data.sparse_starts[first];
    std::vector<u32> starts(count + 1);
    for (std::size_t row = 0; row <= count; ++row)
      starts[row] = static_cast<u32>(data.sparse_starts[first + row] - base);
    block.sparse_starts = compute::upload(device, starts, "sparse rows", Placement::kRows);
    block.sparse_cells =
        compute::upload(device, data.sparse_cells.subspan(base, starts.back()), "sparse rows", Placement::kRows);
  }
  return block;
}

void upload_blocks(const compute::Device& device, SetRows& set, u32 tree_count) {
  const u64 max_bytes = max_array_bytes(device, set.data, tree_count);
  for (std::size_t first = 0; first < set.data.row_count; first += set.blocks.back().row_count) {
    set.blocks.push_back(upload_block(device, set.data, first, block_end(set.data, first, max_bytes, tree_count)));
  }
}

}  // namespace

void Rows::load(std::span<const Dataset> datasets) {
  sets.clear();
  largest = {};
  for (const Dataset& data : datasets) sets.push_back({data, {}});
}

void Rows::prepare(u32 tree_count) {
  if (largest.size() != tree_count) make_blocks(tree_count);
  largest.fill(0);
}

void Rows::make_blocks(u32 tree_count) {
  largest = {};
  for (SetRows& set : sets) set.blocks.clear();
  SetRows& training = sets.front();
  device.set_headroom(headroom_bytes(*training.data.layout, tree_count, device.memory().limit_bytes));
  const auto allocate = [&]<typename T>(compute::Tensor<T>& tensor, const DeviceRows& block, const char* purpose) {
    tensor = {device, std::size_t{block.row_count} * tree_count, purpose, Placement::kRows};
  };
  upload_blocks(device, training, tree_count);
  for (DeviceRows& block : training.blocks) {
    for (compute::Tensor<u64>& entries : block.entries) allocate(entries, block, "the partition");
  }
  for (DeviceRows& block : training.blocks) allocate(block.gradients, block, "gradients");
  for (SetRows& set : sets) {
    if (&set != &training) upload_blocks(device, set, tree_count);
    for (DeviceRows& block : set.blocks) allocate(block.leaves, block, "leaf numbers");
  }
  largest = compute::Tensor<GradientPair>(device, tree_count, "gradients");
}

}  // namespace trainer::vulkan
