// What a physical device offers, with the overrides applied.
#pragma once

#include <volk.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/compute/device.h"
#include "engine/compute/driver/overrides.h"

namespace trainer::compute {

struct QueueFamilies {
  std::uint32_t compute = 0;
  std::uint32_t copy = 0;  // the same, unless the device has an engine that only copies
};

// A family that cannot draw comes first: work there does not hold up a desktop, nor does a reset end it.
std::optional<QueueFamilies> choose_families(std::span<const VkQueueFamilyProperties> families);

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  std::string uuid;
  DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  QueueFamilies families;
  std::uint32_t timestamp_bits = 0;
  bool reports_statistics = false;
  std::vector<const char*> extensions;  // to enable
};

// `index` is below the number of the instance's devices.
Adapter inspect_adapter(int index, const Overrides& overrides);

}  // namespace trainer::compute
