// What the public handles of this layer point to.
#pragma once

#include <optional>
#include <utility>

#include "engine/compute/device.h"
#include "engine/compute/driver/gpu.h"
#include "engine/compute/driver/memory_pool.h"
#include "engine/compute/driver/pipelines.h"
#include "engine/compute/driver/profiler.h"
#include "engine/compute/driver/queue.h"

namespace trainer::compute {

struct Context {
  explicit Context(int index)
      : gpu(index), queue(gpu, gpu.adapter().families.compute), memory(gpu, queue), pipelines(gpu) {
    const QueueFamilies& families = gpu.adapter().families;
    if (families.copy != families.compute) own_copy_queue.emplace(gpu, families.copy);
  }

  Queue& copy_queue() { return own_copy_queue ? *own_copy_queue : queue; }

  Gpu gpu;
  Queue queue;
  std::optional<Queue> own_copy_queue;
  MemoryPool memory;
  Pipelines pipelines;
  std::optional<Profiler> profiler;
};

struct Allocation {
  Allocation(Device owner, std::size_t size, Placement placement, const char* purpose)
      : device(std::move(owner)), size_bytes(size), range(device.context().memory.allocate(size, placement, purpose)) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() { device.context().memory.release(range); }

  Device device;
  std::size_t size_bytes;  // as asked for; the range is padded
  Range range;
};

inline VkBuffer handle_of(const Buffer& buffer) { return buffer.allocation()->range.block->buffer.get(); }
inline VkDeviceSize offset_of(const Buffer& buffer) {
  return buffer.allocation()->range.offset_bytes + buffer.offset_bytes();
}

inline void record_copy(const Gpu& gpu, VkCommandBuffer commands, const Buffer& source, const Buffer& target) {
  const VkBufferCopy region{offset_of(source), offset_of(target), source.size_bytes()};
  gpu.api().vkCmdCopyBuffer(commands, handle_of(source), handle_of(target), 1, &region);
}

}  // namespace trainer::compute
