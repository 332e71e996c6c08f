// Which of the devices that the drivers list are this process's to use, and in which order.
#pragma once

#include <volk.h>

#include <cstdint>
#include <string>
#include <vector>

namespace trainer::compute {

struct ListedDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_OTHER;
  std::string uuid{};  // 32 hexadecimal digits; empty if the driver gives none
  bool is_nvidia = false;
  std::uint64_t bus_place = 0;  // ascends as PCI addresses do
};

// Each GPU once, discrete ones first and software drivers last. `cuda_list` is CUDA_VISIBLE_DEVICES, or null if that is
// not set. It keeps the NVIDIA GPUs that it names, by place on the bus or by the start of a UUID, in its own order. As
// for CUDA, an entry that names none ends it: "2,GPU-8f3a,-1,0" is two GPUs.
std::vector<ListedDevice> visible_devices(const std::vector<ListedDevice>& listed, const char* cuda_list);

}  // namespace trainer::compute
