// What a physical device offers, with the overrides applied.
#pragma once

#include <volk.h>

#include <cstdint>
#include <vector>

#include "engine/compute/device.h"
#include "engine/compute/driver/overrides.h"

namespace trainer::compute {

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;
  // Intel and AMD choose a subgroup size per kernel unless they are told one.
  bool pin_subgroup_size = false;
  std::vector<const char*> extensions;  // to enable
};

// `index` is below the number of the instance's devices.
Adapter inspect_adapter(int index, const Overrides& overrides);

}  // namespace trainer::compute
