// The process's one Vulkan instance. It is never destroyed, which would only delay the exit.
#pragma once

#include <volk.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/compute/driver/visible.h"

namespace trainer::compute {

inline constexpr std::uint32_t kNvidiaVendor = 0x10de;
inline constexpr std::uint32_t kIntelVendor = 0x8086;

struct Instance {
  std::vector<ListedDevice> devices;  // in the order of their indexes
  std::string problem;                // why there are none, or no GPU among them
};

const Instance& instance();

// Whether the validation layer has had anything to say.
bool validation_has_failed();

// Such as "the device was lost".
std::string describe(VkResult result);

std::vector<VkExtensionProperties> extensions_of(VkPhysicalDevice device);
bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

template <typename Part>
Part properties_of(VkPhysicalDevice device, VkStructureType type) {
  Part part{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &part};
  vkGetPhysicalDeviceProperties2(device, &all);
  return part;
}

// Calls one of Vulkan's two-step listing functions. A failure gives an empty list.
template <typename Item, typename Function, typename... Args>
std::vector<Item> enumerate(Function function, Args... args) {
  std::uint32_t count = 0;
  if (function(args..., &count, nullptr) < VK_SUCCESS) return {};
  std::vector<Item> items(count);
  if (function(args..., &count, items.data()) < VK_SUCCESS) return {};
  items.resize(count);
  return items;
}

}  // namespace trainer::compute
