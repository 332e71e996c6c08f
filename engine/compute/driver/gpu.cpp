#include "engine/compute/driver/gpu.h"

#include <array>

#include "engine/base/error.h"
#include "engine/compute/driver/instance.h"

namespace trainer::compute {
namespace {

Adapter find_adapter(int index, const Overrides& overrides) {
  const int count = static_cast<int>(instance().devices.size());
  if (count == 0) fail(Fault::kDevice, "a Vulkan device is needed, and there is none: {}", instance().problem);
  if (index >= 0 && index < count) return inspect_adapter(index, overrides);
  std::string found;
  for (int i = 0; i < count; ++i) {
    found += fmt::format("{}device {} ({})", i == 0 ? "" : ", ", i, inspect_adapter(i, overrides).info.name);
  }
  fail(Fault::kDevice, "there is no Vulkan device {}; this machine has {}{}", index, found,
       instance().problem.empty() ? "" : "; " + instance().problem);
}

VkResult create_device(const Adapter& adapter, VkDevice& handle) {
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pipelineExecutableInfo = VK_TRUE};
  VkPhysicalDeviceVulkan12Features features12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = adapter.reports_statistics ? &statistics : nullptr,
      .storageBuffer8BitAccess = VK_TRUE,
      .shaderBufferInt64Atomics = static_cast<VkBool32>(adapter.info.int64_atomics),
      .scalarBlockLayout = VK_TRUE,
      .shaderSubgroupExtendedTypes = static_cast<VkBool32>(adapter.info.subgroup_operations),
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE};
  const VkPhysicalDeviceVulkan11Features features11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                                    .pNext = &features12,
                                                    .storageBuffer16BitAccess = VK_TRUE};
  const VkPhysicalDeviceFeatures core{.shaderFloat64 = static_cast<VkBool32>(adapter.info.float64),
                                      .shaderInt64 = VK_TRUE};
  const float priority = 1;
  const auto queue_of = [&](std::uint32_t family) {
    return VkDeviceQueueCreateInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  };
  const std::array queues{queue_of(adapter.families.compute), queue_of(adapter.families.copy)};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features11,
                                .queueCreateInfoCount = adapter.families.copy == adapter.families.compute ? 1U : 2U,
                                .pQueueCreateInfos = queues.data(),
                                .enabledExtensionCount = static_cast<std::uint32_t>(adapter.extensions.size()),
                                .ppEnabledExtensionNames = adapter.extensions.data(),
                                .pEnabledFeatures = &core};
  return vkCreateDevice(adapter.handle, &info, nullptr, &handle);
}

}  // namespace

Gpu::Gpu(int index) : overrides_(read_overrides()), adapter_(find_adapter(index, overrides_)) {
  if (!info().problem.empty()) fail(Fault::kDevice, "{} cannot be used: {}", label(), info().problem);
  check(create_device(adapter_, handle_), "start");
  volkLoadDeviceTable(&api_, handle_);
}

Gpu::~Gpu() { api_.vkDestroyDevice(handle_, nullptr); }

std::string Gpu::label() const { return fmt::format("device {} ({})", info().index, info().name); }

void Gpu::check(VkResult result, const char* action) const {
  if (result != VK_SUCCESS) fail(Fault::kDevice, "{} could not {}: {}", label(), action, describe(result));
  if (validation_has_failed()) fail(Fault::kDevice, "{} was misused, says the validation layer above", label());
}

}  // namespace trainer::compute
