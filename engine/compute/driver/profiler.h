// Device time by step name, from timestamps.
#pragma once

#include <volk.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/compute/device.h"
#include "engine/compute/driver/gpu.h"

namespace trainer::compute {

class Profiler {
 public:
  explicit Profiler(const Gpu& gpu);

  // For one timestamp before the first step and one after each.
  [[nodiscard]] Owned<VkQueryPool> make_timestamps(std::uint32_t step_count) const;
  // Call when the steps have run.
  void collect(VkQueryPool timestamps, std::span<const std::string> step_names);
  std::vector<StepTime> totals();

 private:
  const Gpu& gpu_;
  std::mutex mutex_;
  std::vector<StepTime> totals_;
};

}  // namespace trainer::compute
