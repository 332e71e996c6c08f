// The process's one Vulkan instance. It is never destroyed, which would only delay the exit.
#pragma once

#include <volk.h>

#include <string>
#include <string_view>
#include <vector>

namespace trainer::compute {

struct Instance {
  std::vector<VkPhysicalDevice> devices;  // in the order of their indexes
  std::string problem;                    // why there are none
};

const Instance& instance();

// Such as "the device was lost".
std::string describe(VkResult result);

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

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
