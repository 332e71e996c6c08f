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
  Context(int index, const DeviceOptions& options)
      : gpu(index), queue(gpu), memory(gpu, queue, options.memory_limit_bytes), pipelines(gpu) {
    if (options.profile) profiler.emplace(gpu);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { queue.drain(); }

  Gpu gpu;
  Queue queue;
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

}  // namespace trainer::compute
