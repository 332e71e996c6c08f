#include "engine/compute/driver/profiler.h"

#include <algorithm>

#include "engine/base/error.h"

namespace trainer::compute {

Profiler::Profiler(const Gpu& gpu) : gpu_(gpu) {
  if (gpu.adapter().timestamp_bits == 0) fail(Fault::kDevice, "{} has no timestamps to profile with", gpu.label());
}

Owned<VkQueryPool> Profiler::make_timestamps(std::uint32_t step_count) const {
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = step_count + 1};
  return gpu_.create(gpu_.api().vkCreateQueryPool, gpu_.api().vkDestroyQueryPool, info, "create timestamps");
}

void Profiler::collect(VkQueryPool timestamps, std::span<const std::string> step_names) {
  std::vector<std::uint64_t> ticks(step_names.size() + 1);
  gpu_.check(gpu_.api().vkGetQueryPoolResults(gpu_.handle(), timestamps, 0, ticks.size(),
                                              ticks.size() * sizeof(ticks[0]), ticks.data(), sizeof(ticks[0]),
                                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
             "read timestamps");
  const std::uint64_t valid_bits = UINT64_MAX >> (64 - gpu_.adapter().timestamp_bits);
  const double tick_seconds = 1e-9 * gpu_.adapter().properties.limits.timestampPeriod;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < step_names.size(); ++i) {
    auto total = std::ranges::find(totals_, step_names[i], &StepTime::name);
    if (total == totals_.end()) total = totals_.insert(total, {.name = step_names[i]});
    total->seconds += tick_seconds * static_cast<double>((ticks[i + 1] - ticks[i]) & valid_bits);
    ++total->runs;
  }
}

std::vector<StepTime> Profiler::totals() {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace trainer::compute
