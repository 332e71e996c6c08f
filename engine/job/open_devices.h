// Opens the Vulkan devices that a job's options name or leave to us. None is used unchecked (device_check.h).
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/compute/device.h"
#include "engine/params/job_options.h"

namespace trainer {

// The devices to try, best first. Under "auto", to have no GPU among them is a kDevice fault.
// `seat` is for one of several ranks, its place on its machine, and for any other job that takes a single device, 0.
std::vector<compute::DeviceInfo> list_candidates(const DeviceOptions& options, std::optional<std::size_t> seat);

// The seconds before the first of them can work, once its driver is running.
double compile_seconds(const std::vector<compute::DeviceInfo>& candidates);

// All that device.index names. If it names none, the first; under "auto", the first that works.
std::vector<compute::Device> open_devices(const std::vector<compute::DeviceInfo>& candidates,
                                          const DeviceOptions& options, bool profile);

}  // namespace trainer
