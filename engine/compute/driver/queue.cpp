#include "engine/compute/driver/queue.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/stop.h"
#include "engine/base/stopwatch.h"

namespace trainer::compute {
namespace {

// A sleeping thread can take a good part of a boosting round to wake, so short waits poll instead.
constexpr std::chrono::milliseconds kPollTime{20};
// Time is counted in naps, so that none passes while the process is suspended.
constexpr double kNapSeconds = 0.1;
// A submission that is going to end has done so by then, and the job can stop between two rounds.
constexpr double kStopGraceSeconds = 1;
// Submissions take a fraction of a second, but a software driver compiles in them and shares its cores.
constexpr double kHardwareTimeoutSeconds = 60;
constexpr double kSoftwareTimeoutSeconds = 300;

}  // namespace

Queue::Queue(const Gpu& gpu, std::uint32_t family) : gpu_(gpu) {
  const VolkDeviceTable& api = gpu.api();
  api.vkGetDeviceQueue(gpu.handle(), family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  timeline_ = gpu.create(api.vkCreateSemaphore, api.vkDestroySemaphore, semaphore, "create a semaphore");
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = family};
  pool_ = gpu.create(api.vkCreateCommandPool, api.vkDestroyCommandPool, pool, "create a command pool");
}

void Queue::configure(const DeviceOptions& options) {
  const double usual_seconds = gpu_.info().software ? kSoftwareTimeoutSeconds : kHardwareTimeoutSeconds;
  timeout_seconds_ = options.timeout_seconds > 0 ? options.timeout_seconds : usual_seconds;
  const std::optional<std::uint64_t> count = gpu_.overrides().lose_device_after;
  last_taken_ = count && options.has_test_faults ? submitted_ + *count : UINT64_MAX;
}

VkCommandBuffer Queue::take_commands() {
  VkCommandBuffer commands = VK_NULL_HANDLE;
  if (!spare_.empty() && done(spare_.front().last_use)) {
    commands = spare_.front().commands;
    spare_.pop_front();
    return commands;
  }
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_.get(), .commandBufferCount = 1};
  gpu_.check(gpu_.api().vkAllocateCommandBuffers(gpu_.handle(), &info, &commands), "create a command buffer");
  return commands;
}

Recording Queue::record(const std::function<void(VkCommandBuffer)>& write) {
  const std::lock_guard lock(mutex_);
  VkCommandBuffer commands = take_commands();
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  gpu_.check(gpu_.api().vkBeginCommandBuffer(commands, &begin), "record commands");
  write(commands);
  gpu_.check(gpu_.api().vkEndCommandBuffer(commands), "record commands");
  return {.commands = commands};
}

void Queue::recycle(const Recording& recording) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(recording);
}

Ticket Queue::submit(Recording& recording, After after) {
  const std::lock_guard lock(mutex_);
  const Ticket ticket = submitted_ + 1;
  const std::uint32_t wait_count = after.ticket == 0 ? 0 : 1;
  const VkPipelineStageFlags waiting_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .waitSemaphoreValueCount = wait_count,
                                             .pWaitSemaphoreValues = &after.ticket,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .waitSemaphoreCount = wait_count,
                          .pWaitSemaphores = wait_count == 0 ? nullptr : &after.queue->timeline_.get(),
                          .pWaitDstStageMask = &waiting_stages,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &recording.commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline_.get()};
  const bool lost = ticket > last_taken_;
  gpu_.check(lost ? VK_ERROR_DEVICE_LOST : gpu_.api().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "take work");
  submitted_ = recording.last_use = ticket;
  return ticket;
}

bool Queue::done(Ticket ticket) {
  if (ticket <= seen_done_) return true;
  Ticket finished = 0;
  gpu_.check(gpu_.api().vkGetSemaphoreCounterValue(gpu_.handle(), timeline_.get(), &finished), "finish its work");
  // Some drivers report a lost device only by signalling every value at once.
  if (finished == UINT64_MAX) gpu_.check(VK_ERROR_DEVICE_LOST, "finish its work");
  seen_done_ = finished;
  return ticket <= finished;
}

void Queue::wait(Ticket ticket) {
  // A software driver needs the core that polling would take.
  const auto deadline = std::chrono::steady_clock::now() + (gpu_.info().software ? kPollTime.zero() : kPollTime);
  while (!done(ticket)) {
    if (std::chrono::steady_clock::now() >= deadline) sleep_until_done(ticket);
  }
}

void Queue::sleep_until_done(Ticket ticket) {
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline_.get(),
                                 .pValues = &ticket};
  Ticket latest = seen_done_;
  for (double waited_seconds = 0, idle_seconds = 0; !done(ticket);) {
    if (std::exchange(latest, seen_done_) != seen_done_) idle_seconds = 0;
    const bool is_stopped = waited_seconds >= kStopGraceSeconds && stop_request().is_made();
    if (is_given_up_ || is_stopped || idle_seconds >= timeout_seconds_) {
      is_given_up_ = true;
      throw_if_stopped();
      fail(Fault::kDevice,
           "{} has finished no work for {} s, and seems to hang; if it is only slow, raise device.timeout",
           gpu_.label(), timeout_seconds_);
    }
    const Stopwatch nap;
    const VkResult result =
        gpu_.api().vkWaitSemaphores(gpu_.handle(), &info, static_cast<std::uint64_t>(kNapSeconds * 1e9));
    if (result != VK_TIMEOUT) gpu_.check(result, "finish its work");
    const double seconds = std::min(nap.seconds(), kNapSeconds);
    waited_seconds += seconds;
    idle_seconds += seconds;
  }
}

bool Queue::drain() noexcept {
  try {
    wait(last());
  } catch (...) {
    return !is_given_up_;
  }
  const std::lock_guard lock(mutex_);
  gpu_.api().vkQueueWaitIdle(queue_);
  return true;
}

}  // namespace trainer::compute
