#include "engine/backend/vulkan/rows.h"

#include <algorithm>

#include "engine/backend/vulkan/pages.h"
#include "engine/base/error.h"
#include "shaders/common/sums.h"
#include "shaders/page/state.h"

namespace trainer::vulkan {
namespace {

using compute::Placement;

// Shaders index a block's arrays with 32-bit offsets.
constexpr u64 kMaxArrayBytes = (u64{1} << 31) - 1;
// At 1,024 rows a workgroup, a block stays within the 65,535 workgroups that every device allows.
constexpr u64 kMaxBlockRows = u64{60} << 20;
constexpr u64 kLeastStepBytes = 16 << 20;
// The scratch arrays of paging take this part of the device's memory, unless pages would then be tiny or countless.
// Large pages are faster, but where pages cross the bus, every byte left to them counts for more.
constexpr u64 kScratchDivisor = 24;
constexpr u64 kStreamingScratchDivisor = 64;
constexpr u64 kLeastPageRows = 2048;
constexpr u64 kMostPages = 512;

// What must stay on the device beside the rows: 32 histograms a tree, in the half of the free memory that the
// grower gives them, and a share for small state, for deeper trees and for the driver.
u64 headroom_bytes(const compute::Device& device, const Layout& layout, u32 tree_count, bool is_paged) {
  constexpr u64 kUsualBytes = 256 << 20;
  // Where the limit leaves the driver room of its own, pages have better use for it.
  constexpr u64 kPagedBytes = 32 << 20;
  const u64 limit_bytes = device.memory().limit_bytes;
  const bool is_lean = is_paged && limit_bytes + kUsualBytes <= device.info().budget_bytes;
  return 64 * sizeof(Cell) * layout.cell_count * tree_count +
         std::min(limit_bytes / 8, is_lean ? kPagedBytes : kUsualBytes);
}

u64 room_for_rows(const compute::Device& device, u64 headroom) {
  const u64 free_bytes = device.memory().free_bytes;
  return free_bytes - std::min(free_bytes, headroom);
}

// The size of a block's largest array.
u64 max_array_bytes(const compute::Device& device, u32 tree_count) {
  // One step covers a block, and reads its bins once for each tree.
  const u64 step_bytes = std::max(device.info().submission_bytes / tree_count, kLeastStepBytes);
  return std::min({device.info().max_allocation_bytes, kMaxArrayBytes, step_bytes});
}

u64 page_rows(const compute::Device& device, const Dataset& data, u32 tree_count, u64 room_bytes) {
  // The unpacked bins, two slots, and an entry and a mark for each tree.
  const u64 scratch_bytes = 3 * data.layout->row_bytes() + (sizeof(u64) + sizeof(u16)) * tree_count;
  u64 rows = std::max({room_bytes / scratch_bytes, kLeastPageRows, data.row_count / kMostPages});
  for (std::size_t group = 1; group < data.group_starts.size(); ++group) {
    rows = std::max<u64>(rows, data.group_starts[group] - data.group_starts[group - 1]);
  }
  // Packing rounds the rows up.
  const u64 allowed =
      max_array_bytes(device, tree_count) / std::max<u64>(1, data.layout->row_bytes()) / kRunRows * kRunRows;
  return std::min({rows, std::max<u64>(allowed, 1), kMaxBlockRows});
}

// The end of the block that starts at `first`.
std::size_t block_end(const Dataset& data, std::size_t first, u64 max_bytes, u64 most_rows, u32 tree_count) {
  const u64 bytes_per_row = std::max<u64>(data.layout->row_bytes(), u64{sizeof(GradientPair)} * tree_count);
  const u64 max_rows = std::clamp<u64>(max_bytes / bytes_per_row, 1, most_rows);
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

void cut_into_blocks(const compute::Device& device, SetRows& set, u64 most_rows, u32 tree_count) {
  const u64 max_bytes = max_array_bytes(device, tree_count);
  for (std::size_t first = 0; first < set.data.row_count; first += set.blocks.back().row_count) {
    DeviceRows& block = set.blocks.emplace_back();
    block.first = static_cast<u32>(first);
    block.row_count = static_cast<u32>(block_end(set.data, first, max_bytes, most_rows, tree_count) - first);
    block.first_number = set.data.first_row + block.first;
  }
}

// All of a block's constants but its dense bins.
void upload_lists(const compute::Device& device, const Dataset& data, DeviceRows& block) {
  if (!data.row_numbers.empty()) {
    block.row_numbers = compute::upload(device, data.row_numbers.subspan(block.first, block.row_count), "row numbers",
                                        Placement::kRows);
  }
  if (data.layout->has_sparse()) {
    const u64 base = data.sparse_starts[block.first];
    std::vector<u32> starts(block.row_count + 1);
    for (std::size_t row = 0; row < starts.size(); ++row)
      starts[row] = static_cast<u32>(data.sparse_starts[block.first + row] - base);
    block.sparse_starts = compute::upload(device, starts, "sparse rows", Placement::kRows);
    block.sparse_cells =
        compute::upload(device, data.sparse_cells.subspan(base, starts.back()), "sparse rows", Placement::kRows);
  }
}

// The pages that stay on the device are spread evenly, so that it has work while each of the others crosses the bus.
void upload_pages(const compute::Device& device, SetRows& set, u64 room_bytes) {
  const PageFormat format(*set.data.layout);
  u64 all_bytes = 0;
  for (const DeviceRows& block : set.blocks) all_bytes += format.packed_bytes(block.row_count);
  const double share = static_cast<double>(room_bytes) / static_cast<double>(all_bytes + 1);
  double credit_bytes = 0;
  std::vector<u8> packed;
  for (DeviceRows& block : set.blocks) {
    packed.resize(format.packed_bytes(block.row_count));
    format.pack(set.data, block.first, block.row_count, packed);
    credit_bytes += share * static_cast<double>(packed.size());
    const bool stays = credit_bytes >= static_cast<double>(packed.size());
    if (stays) credit_bytes -= static_cast<double>(packed.size());
    block.page = compute::upload(device, packed, "the bins", stays ? Placement::kRows : Placement::kStreamed);
  }
}

template <typename T>
void allocate(const compute::Device& device, compute::Tensor<T>& tensor, std::size_t row_count, u32 tree_count,
              const char* purpose) {
  tensor = {device, row_count * tree_count, purpose, Placement::kRows};
}

}  // namespace

void Rows::load(std::span<const Dataset> datasets) {
  sets.clear();
  page_slots = {};
  page_marks = {};
  largest = {};
  for (const Dataset& data : datasets) sets.push_back({data, {}});
}

void Rows::prepare(u32 tree_count) {
  if (largest.size() != tree_count) make_blocks(tree_count);
  largest.fill(0);
}

void Rows::make_blocks(u32 tree_count) {
  largest = {};
  page_slots = {};
  page_marks = {};
  for (SetRows& set : sets) set.blocks.clear();
  const Dataset& data = sets.front().data;
  // What every wave of the resident grower reads at scattered places: the bins, two lists of entries, and gradients.
  const u64 hot_bytes =
      data.bins.size_bytes() + data.sparse_cells.size_bytes() + 3 * sizeof(u64) * data.row_count * tree_count;
  is_paged = hot_bytes > room_for_rows(device, headroom_bytes(device, *data.layout, tree_count, false));
  const u64 headroom = headroom_bytes(device, *data.layout, tree_count, is_paged);
  device.set_headroom(headroom);
  is_paged ? make_pages(tree_count, headroom) : make_resident_blocks(tree_count);
  for (SetRows& set : sets) {
    for (DeviceRows& block : set.blocks) allocate(device, block.leaves, block.row_count, tree_count, "leaf numbers");
  }
  largest = compute::Tensor<GradientPair>(device, tree_count, "gradients");
}

std::shared_ptr<SharedBins> Rows::share(SharedArray<u8> bins) {
  std::erase_if(*uploads_, [](const auto& upload) { return upload.expired(); });
  for (const auto& upload : *uploads_) {
    auto shared = upload.lock();
    if (shared->source.data() == bins.data() && shared->source.size() == bins.size()) return shared;
  }
  auto shared = std::make_shared<SharedBins>();
  shared->by_row = compute::upload(device, bins, "the bins", Placement::kRows);
  shared->source = std::move(bins);
  uploads_->push_back(shared);
  return shared;
}

void Rows::upload_blocks(SetRows& set, u32 tree_count) {
  cut_into_blocks(device, set, kMaxBlockRows, tree_count);
  const std::size_t row_bytes = set.data.layout->row_bytes();
  for (DeviceRows& block : set.blocks) {
    block.shared = share(set.data.bins.slice(block.first * row_bytes, block.row_count * row_bytes));
    block.bins = block.shared->by_row;
    upload_lists(device, set.data, block);
  }
}

void Rows::make_resident_blocks(u32 tree_count) {
  upload_blocks(sets.front(), tree_count);
  for (DeviceRows& block : sets.front().blocks) {
    for (compute::Tensor<u64>& entries : block.entries)
      allocate(device, entries, block.row_count, tree_count, "the partition");
    allocate(device, block.gradients, block.row_count, tree_count, "gradients");
  }
  for (SetRows& set : std::span(sets).subspan(1)) upload_blocks(set, tree_count);
}

void Rows::make_pages(u32 tree_count, u64 headroom) {
  const Dataset& data = sets.front().data;
  const u64 kept_bytes =
      PageFormat(*data.layout).packed_bytes(data.row_count) + sizeof(GradientPair) * data.row_count * tree_count;
  const u64 room_bytes = room_for_rows(device, headroom);
  const u64 scratch_bytes = room_bytes / (kept_bytes > room_bytes ? kStreamingScratchDivisor : kScratchDivisor);
  std::size_t bin_bytes = 0;
  for (SetRows& set : sets) {
    cut_into_blocks(device, set, page_rows(device, set.data, tree_count, scratch_bytes), tree_count);
    for (const DeviceRows& block : set.blocks)
      bin_bytes = max(bin_bytes, block.row_count * set.data.layout->row_bytes());
  }
  SetRows& training = sets.front();
  const std::size_t most_rows = std::ranges::max(training.blocks, {}, &DeviceRows::row_count).row_count;
  const compute::Tensor<u8> bins(device, bin_bytes, "a page", Placement::kRows);
  compute::Tensor<u64> entries;
  allocate(device, entries, most_rows, tree_count, "a page");
  allocate(device, page_marks, most_rows, tree_count, "a page");
  const std::size_t slot_bytes = PageFormat(*training.data.layout).packed_bytes(most_rows);
  for (compute::Buffer& slot : page_slots) slot = {device, slot_bytes, "a page", Placement::kRows};
  for (DeviceRows& block : training.blocks) {
    block.entries[0] = entries;
    allocate(device, block.gradients, block.row_count, tree_count, "gradients");
  }
  for (SetRows& set : sets) {
    for (DeviceRows& block : set.blocks) {
      block.bins = bins.prefix(block.row_count * set.data.layout->row_bytes());
      upload_lists(device, set.data, block);
    }
    upload_pages(device, set, room_for_rows(device, headroom));
  }
}

}  // namespace trainer::vulkan
