// One of the device's queues, with its command buffers. A timeline semaphore counts finished submissions.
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
  // Work of another queue, or earlier work of this one, that a submission waits for on the device.
  struct After {
    const Queue* queue = nullptr;
    Ticket ticket = 0;
  };

  Queue(const Gpu& gpu, std::uint32_t family);
  void configure(const DeviceOptions& options);

  // Give the result back through `recycle`, in flight or not.
  Recording record(const std::function<void(VkCommandBuffer)>& write);
  void recycle(const Recording& recording);
  // The recording's last use must be done.
  Ticket submit(Recording& recording, After after);

  [[nodiscard]] Ticket last() const { return submitted_; }
  bool done(Ticket ticket);
  // Gives up on a queue that finishes nothing within its timeout, and on a long wait when the job is asked to stop.
  void wait(Ticket ticket);
  // For destructors: waits for everything, or for the device to be lost. False if work may still be running, when
  // to destroy anything could block for ever.
  bool drain() noexcept;

 private:
  VkCommandBuffer take_commands();
  void sleep_until_done(Ticket ticket);

  const Gpu& gpu_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkSemaphore> timeline_;
  Owned<VkCommandPool> pool_;
  std::mutex mutex_;  // guards queue_, pool_ and spare_
  std::deque<Recording> spare_;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> seen_done_ = 0;
  std::atomic<bool> is_given_up_ = false;
  double timeout_seconds_ = 0;
  Ticket last_taken_ = UINT64_MAX;  // for tests: later submissions find the device lost
};

}  // namespace trainer::compute
