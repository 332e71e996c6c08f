// The device's one queue, with its command buffers. A timeline semaphore counts finished submissions.
#pragma once

#include <volk.h>

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "engine/compute/device.h"
#include "engine/compute/driver/gpu.h"

namespace trainer::compute {

struct Recording {
  VkCommandBuffer commands = VK_NULL_HANDLE;
  Ticket last_use = 0;
};

class Queue {
 public:
  explicit Queue(const Gpu& gpu);

  // Give the result back through `recycle`, in flight or not.
  Recording record(const std::function<void(VkCommandBuffer)>& write);
  void recycle(const Recording& recording);
  // The recording's last use must be done.
  Ticket submit(Recording& recording);

  [[nodiscard]] Ticket last() const { return submitted_; }
  bool done(Ticket ticket);
  void wait(Ticket ticket);
  // For destructors: waits for everything, or for the device to be lost.
  void drain() noexcept;

 private:
  VkCommandBuffer take_commands();

  const Gpu& gpu_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkSemaphore> timeline_;
  Owned<VkCommandPool> pool_;
  std::mutex mutex_;  // guards queue_, pool_ and spare_
  std::deque<Recording> spare_;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> seen_done_ = 0;
};

}  // namespace trainer::compute
