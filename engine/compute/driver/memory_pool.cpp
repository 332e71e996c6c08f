#include "engine/compute/driver/memory_pool.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/compute/driver/instance.h"

namespace trainer::compute {
namespace {

constexpr std::size_t kAlignment = 256;
// Small tensors share blocks of these sizes. Host memory is slow to allocate: 2.3 GB/s on an H100.
constexpr std::size_t kDeviceBlockBytes = 16 << 20;
constexpr std::size_t kHostBlockBytes = 1 << 20;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// Best first.
std::vector<VkMemoryPropertyFlags> memory_choices(Placement placement, bool unified) {
  if (placement == Placement::kHostReads) return {kCached, kMapped};
  if (placement == Placement::kHostWrites) return {kLocal | kMapped, kMapped};
  if (unified) return {kLocal | kCached, kLocal | kMapped, kLocal};
  return {kLocal};
}

std::optional<std::uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory, std::uint32_t allowed,
                                              VkMemoryPropertyFlags flags) {
  for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if ((allowed >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & flags) == flags) return i;
  }
  return std::nullopt;
}

// Gives a block that has its buffer the best memory that the driver still has.
VkResult back_with_memory(const Gpu& gpu, MemoryChunk& block) {
  const VolkDeviceTable& api = gpu.api();
  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(gpu.handle(), block.buffer.get(), &needs);
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (const VkMemoryPropertyFlags flags : memory_choices(block.placement, gpu.info().unified_memory)) {
    const auto type = find_memory_type(gpu.adapter().memory, needs.memoryTypeBits, flags);
    if (!type) continue;
    const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .pNext = &addressed,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = *type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    result = api.vkAllocateMemory(gpu.handle(), &info, nullptr, &memory);
    if (result != VK_SUCCESS) continue;
    block.memory = {gpu.handle(), memory, api.vkFreeMemory};
    gpu.check(api.vkBindBufferMemory(gpu.handle(), block.buffer.get(), memory, 0), "bind memory");
    void* mapped = nullptr;
    if ((flags & kMapped) != 0) result = api.vkMapMemory(gpu.handle(), memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    block.mapped = static_cast<std::byte*>(mapped);
    break;
  }
  return result;
}

void add_gap(const Range& range) {
  auto& gaps = range.block->gaps;
  auto gap = gaps.emplace(range.offset_bytes, range.size_bytes).first;
  if (gap != gaps.begin() && std::prev(gap)->first + std::prev(gap)->second == gap->first) --gap;
  for (auto next = std::next(gap); next != gaps.end() && gap->first + gap->second == next->first;) {
    gap->second += next->second;
    next = gaps.erase(next);
  }
}

std::string size_text(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (bytes >= 1 << 30) return fmt::format("{:.2f} GiB", size / (1 << 30));
  if (bytes >= 1 << 20) return fmt::format("{:.1f} MiB", size / (1 << 20));
  return fmt::format("{:.1f} KiB", size / (1 << 10));
}

}  // namespace

void MemoryPool::configure(const DeviceOptions& options) {
  const std::lock_guard lock(mutex_);
  reclaim(!retired_.empty());
  drop_empty_blocks(0);
  const std::uint64_t limit_bytes = options.memory_limit_bytes == 0 ? UINT64_MAX : options.memory_limit_bytes;
  use_ = {.current_bytes = use_.current_bytes,
          .peak_bytes = held_bytes_,
          .limit_bytes = std::min(limit_bytes, gpu_.info().budget_bytes)};
  allocations_left_ = options.has_test_faults ? gpu_.overrides().out_of_memory_after.value_or(UINT64_MAX) : UINT64_MAX;
}

Range MemoryPool::allocate(std::size_t size_bytes, Placement placement, const char* purpose) {
  const std::lock_guard lock(mutex_);
  if (size_bytes > gpu_.info().max_allocation_bytes) {
    fail_to_fit(size_bytes, purpose, "its largest allocation is " + size_text(gpu_.info().max_allocation_bytes));
  }
  size_bytes = (size_bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (placement == Placement::kStreamed) return take_streamed(size_bytes, purpose);
  return placement == Placement::kRows ? take_for_rows(size_bytes, purpose) : take(size_bytes, placement, purpose);
}

Range MemoryPool::take_for_rows(std::size_t size_bytes, const char* purpose) {
  if (size_bytes + headroom_bytes_ <= free_bytes()) {
    try {
      return take(size_bytes, Placement::kDevice, purpose);
    } catch (const Error&) {
      // The free memory is in pieces, or another program has taken it. A lost device fails again below.
    }
  }
  return take_streamed(size_bytes, purpose);
}

Range MemoryPool::take_streamed(std::size_t size_bytes, const char* purpose) {
  Range range = take(size_bytes, Placement::kHostReads, purpose);
  range.streamed_for = purpose;
  streamed_bytes_[purpose] += size_bytes;
  use_.streamed = true;
  return range;
}

Range MemoryPool::take(std::size_t size_bytes, Placement placement, const char* purpose) {
  reclaim(false);
  std::optional<Range> range = take_gap(size_bytes, placement);
  if (!range && !retired_.empty()) {
    reclaim(true);
    range = take_gap(size_bytes, placement);
  }
  if (!range) {
    grow(size_bytes, placement, purpose);
    range = take_gap(size_bytes, placement);
  }
  if (placement == Placement::kDevice) use_.current_bytes += size_bytes;
  return range.value();
}

void MemoryPool::release(const Range& range) {
  const std::lock_guard lock(mutex_);
  if (range.block->placement == Placement::kDevice) use_.current_bytes -= range.size_bytes;
  if (range.streamed_for != nullptr && (streamed_bytes_[range.streamed_for] -= range.size_bytes) == 0) {
    streamed_bytes_.erase(range.streamed_for);
  }
  retired_.push_back({range, queue_.last()});
}

MemoryUse MemoryPool::use() {
  const std::lock_guard lock(mutex_);
  use_.free_bytes = free_bytes();
  return use_;
}

// The unused ends of blocks do not count, since they may be too short for anything.
std::uint64_t MemoryPool::free_bytes() const {
  std::map<const MemoryChunk*, std::size_t> retired_bytes;
  for (const Retired& one : retired_) retired_bytes[one.range.block] += one.range.size_bytes;
  std::uint64_t used_bytes = 0;
  for (const MemoryChunk& block : blocks_) {
    std::size_t unused_bytes = retired_bytes[&block];
    for (const auto& [offset, size_bytes] : block.gaps) unused_bytes += size_bytes;
    if (block.placement == Placement::kDevice && unused_bytes < block.size_bytes) used_bytes += block.size_bytes;
  }
  return use_.limit_bytes - std::min(use_.limit_bytes, used_bytes);
}

void MemoryPool::set_headroom(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  headroom_bytes_ = bytes;
}

std::string MemoryPool::streaming_plan() {
  const std::lock_guard lock(mutex_);
  if (streamed_bytes_.empty()) return {};
  std::uint64_t total_bytes = 0;
  std::string parts;
  for (const auto& [purpose, bytes] : streamed_bytes_) {
    total_bytes += bytes;
    parts += fmt::format("{}{} for {}", parts.empty() ? "" : ", ", size_text(bytes), purpose);
  }
  return fmt::format("{} holds {}, of {}; streaming {} from host memory: {}", gpu_.label(),
                     size_text(use_.current_bytes), limit_text(), size_text(total_bytes), parts);
}

std::string MemoryPool::limit_text() const {
  const bool chosen = use_.limit_bytes < gpu_.info().budget_bytes;
  return fmt::format("the {} that {}", size_text(use_.limit_bytes),
                     chosen ? "device.memory_limit allows" : "it has free");
}

// Under a tight limit blocks are small, so that their unused ends cost little of it.
std::size_t MemoryPool::shared_block_bytes(Placement placement) const {
  const std::size_t wanted = placement == Placement::kDevice
                                 ? std::min<std::size_t>(kDeviceBlockBytes, use_.limit_bytes / 32)
                                 : kHostBlockBytes;
  return std::min<std::size_t>(wanted, gpu_.info().max_allocation_bytes) / kAlignment * kAlignment;
}

std::optional<Range> MemoryPool::take_gap(std::size_t size_bytes, Placement placement) {
  // A small tensor in a large block would keep all of it from being given back.
  const std::size_t largest_block = std::max(shared_block_bytes(placement), size_bytes + size_bytes / 4);
  for (MemoryChunk& block : blocks_) {
    if (block.placement != placement || block.size_bytes > largest_block) continue;
    const auto gap = std::ranges::find_if(block.gaps, [&](const auto& one) { return one.second >= size_bytes; });
    if (gap == block.gaps.end()) continue;
    const auto [offset, gap_bytes] = *gap;
    block.gaps.erase(gap);
    if (gap_bytes > size_bytes) block.gaps.emplace(offset + size_bytes, gap_bytes - size_bytes);
    return Range{&block, offset, size_bytes};
  }
  return std::nullopt;
}

void MemoryPool::reclaim(bool wait) {
  if (wait) queue_.wait(retired_.back().ticket);
  const auto busy = std::ranges::find_if(retired_, [&](const Retired& one) { return !queue_.done(one.ticket); });
  std::for_each(retired_.begin(), busy, [](const Retired& one) { add_gap(one.range); });
  retired_.erase(retired_.begin(), busy);
}

void MemoryPool::drop_empty_blocks(std::size_t larger_than_bytes) {
  blocks_.remove_if([&](const MemoryChunk& block) {
    const bool empty = !block.gaps.empty() && block.gaps.begin()->second == block.size_bytes;
    if (!empty || block.size_bytes <= larger_than_bytes) return false;
    if (block.placement == Placement::kDevice) held_bytes_ -= block.size_bytes;
    return true;
  });
}

void MemoryPool::grow(std::size_t size_bytes, Placement placement, const char* purpose) {
  const std::size_t shared_bytes = shared_block_bytes(placement);
  std::size_t block_bytes = size_bytes <= shared_bytes / 4 ? shared_bytes : size_bytes;
  drop_empty_blocks(kDeviceBlockBytes);
  if (placement == Placement::kDevice && held_bytes_ + block_bytes > use_.limit_bytes) {
    drop_empty_blocks(0);
    block_bytes = size_bytes;
    if (held_bytes_ + block_bytes > use_.limit_bytes) {
      fail_to_fit(size_bytes, purpose, fmt::format("{} are in use, of {}", size_text(held_bytes_), limit_text()));
    }
  }
  VkResult result = add_block(block_bytes, placement);
  if (result != VK_SUCCESS) {
    drop_empty_blocks(0);
    result = add_block(size_bytes, placement);
  }
  if (result == VK_SUCCESS) return;
  fail_to_fit(size_bytes, purpose,
              placement == Placement::kDevice
                  ? fmt::format("{}, with {} in use", describe(result), size_text(held_bytes_))
                  : fmt::format("{}, and has no more host memory to give", describe(result)));
}

VkResult MemoryPool::add_block(std::size_t size_bytes, Placement placement) {
  if (allocations_left_ == 0) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  --allocations_left_;
  const std::array families{gpu_.adapter().families.compute, gpu_.adapter().families.copy};
  const VolkDeviceTable& api = gpu_.api();
  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size_bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
               VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
      .sharingMode = families[0] == families[1] ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT,
      .queueFamilyIndexCount = families.size(),
      .pQueueFamilyIndices = families.data()};
  MemoryChunk block{.placement = placement,
                    .size_bytes = size_bytes,
                    .buffer = gpu_.create(api.vkCreateBuffer, api.vkDestroyBuffer, buffer, "create a buffer"),
                    .gaps = {{0, size_bytes}}};
  if (const VkResult result = back_with_memory(gpu_, block); result != VK_SUCCESS) return result;
  const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = block.buffer.get()};
  block.address = api.vkGetBufferDeviceAddress(gpu_.handle(), &address);
  blocks_.push_back(std::move(block));
  if (placement == Placement::kDevice) held_bytes_ += size_bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, held_bytes_);
  return VK_SUCCESS;
}

void MemoryPool::fail_to_fit(std::size_t size_bytes, const char* purpose, const std::string& reason) const {
  fail(Fault::kDevice, "{} has too little memory: {} are needed for {}, but {}; use the cpu backend or less data",
       gpu_.label(), size_text(size_bytes), purpose, reason);
}

}  // namespace trainer::compute
