#include "engine/compute/driver/queue.h"

#include <chrono>

namespace trainer::compute {
namespace {

// A sleeping thread can take a good part of a boosting round to wake, so short waits poll instead.
constexpr std::chrono::milliseconds kPollTime{20};

}  // namespace

Queue::Queue(const Gpu& gpu) : gpu_(gpu) {
  const VolkDeviceTable& api = gpu.api();
  api.vkGetDeviceQueue(gpu.handle(), gpu.adapter().queue_family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  timeline_ = gpu.create(api.vkCreateSemaphore, api.vkDestroySemaphore, semaphore, "create a semaphore");
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = gpu.adapter().queue_family};
  pool_ = gpu.create(api.vkCreateCommandPool, api.vkDestroyCommandPool, pool, "create a command pool");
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

Ticket Queue::submit(Recording& recording) {
  const std::lock_guard lock(mutex_);
  const Ticket ticket = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &recording.commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline_.get()};
  const bool lost = ticket > gpu_.overrides().lose_device_after.value_or(UINT64_MAX);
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
    if (std::chrono::steady_clock::now() < deadline) continue;
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &timeline_.get(),
                                   .pValues = &ticket};
    gpu_.check(gpu_.api().vkWaitSemaphores(gpu_.handle(), &info, UINT64_MAX), "finish its work");
  }
}

void Queue::drain() noexcept {
  const std::lock_guard lock(mutex_);
  gpu_.api().vkQueueWaitIdle(queue_);
}

}  // namespace trainer::compute
