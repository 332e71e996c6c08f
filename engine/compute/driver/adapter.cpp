#include "engine/compute/driver/adapter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/compute/driver/instance.h"
#include "engine/compute/driver/kernel_cache.h"

namespace trainer::compute {
namespace {

// What nearly every device has, and so all that the plain shaders use.
constexpr std::uint32_t kBaselineSharedBytes = 32 << 10;
constexpr std::uint32_t kBaselineWorkgroupSize = 256;
constexpr std::uint32_t kBaselineWorkgroups = 65535;
constexpr std::uint64_t kBaselineAllocationBytes = 1ULL << 31;

constexpr VkSubgroupFeatureFlags kSubgroupOperations =
    VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
    VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;

using Extensions = std::vector<VkExtensionProperties>;

template <typename Part>
Part features_of(VkPhysicalDevice device, VkStructureType type) {
  Part part{.sType = type};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &part};
  vkGetPhysicalDeviceFeatures2(device, &all);
  return part;
}

void read_limits(Adapter& adapter) {
  const VkPhysicalDeviceProperties& properties = adapter.properties;
  const VkPhysicalDeviceLimits& limits = properties.limits;
  DeviceInfo& info = adapter.info;
  info.name = properties.deviceName;
  info.api_version =
      fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(properties.apiVersion), VK_API_VERSION_MINOR(properties.apiVersion),
                  VK_API_VERSION_PATCH(properties.apiVersion));
  info.software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  info.discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  info.unified_memory = info.software || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  info.shared_memory_bytes = limits.maxComputeSharedMemorySize;
  info.max_workgroup_size = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  info.max_workgroups = limits.maxComputeWorkGroupCount[0];
}

// Returns whether a queue can compute.
bool choose_queues(Adapter& adapter) {
  std::uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, families.data());
  const std::optional<QueueFamilies> chosen = choose_families(families);
  if (!chosen) return false;
  adapter.families = *chosen;
  adapter.timestamp_bits = families[chosen->compute].timestampValidBits;
  return true;
}

void read_features(Adapter& adapter) {
  VkPhysicalDeviceFeatures core;
  vkGetPhysicalDeviceFeatures(adapter.handle, &core);
  const auto features11 = features_of<VkPhysicalDeviceVulkan11Features>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  const auto features12 = features_of<VkPhysicalDeviceVulkan12Features>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto properties11 = properties_of<VkPhysicalDeviceVulkan11Properties>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  const auto properties12 = properties_of<VkPhysicalDeviceVulkan12Properties>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);

  DeviceInfo& info = adapter.info;
  info.driver = fmt::format("{} {}", properties12.driverName, properties12.driverInfo);
  info.max_allocation_bytes = properties11.maxMemoryAllocationSize;
  info.int64_atomics = features12.shaderBufferInt64Atomics == VK_TRUE;
  info.float64 = core.shaderFloat64 == VK_TRUE;
  info.subgroup_operations = (properties11.subgroupSupportedOperations & kSubgroupOperations) == kSubgroupOperations &&
                             (properties11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                             features12.shaderSubgroupExtendedTypes == VK_TRUE;

  const std::initializer_list<std::pair<bool, const char*>> needs = {
      {choose_queues(adapter), "a compute queue"},
      {core.shaderInt64, "64-bit integers"},
      {features12.bufferDeviceAddress, "device addresses"},
      {features12.storageBuffer8BitAccess, "8-bit storage"},
      {features11.storageBuffer16BitAccess, "16-bit storage"},
      {features12.scalarBlockLayout, "scalar block layout"},
      {features12.timelineSemaphore, "timeline semaphores"},
      {info.shared_memory_bytes >= kBaselineSharedBytes, "32 KiB of shared memory"},
      {info.max_workgroup_size >= kBaselineWorkgroupSize, "workgroups of 256"}};
  for (const auto& [present, need] : needs) {
    if (!present) info.problem += fmt::format("{}{}", info.problem.empty() ? "it lacks " : ", ", need);
  }
}

void read_memory(Adapter& adapter, const Extensions& extensions) {
  const bool has_budget = has_extension(extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                        .pNext = has_budget ? &budget : nullptr};
  vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &all);
  adapter.memory = all.memoryProperties;
  for (std::uint32_t i = 0; i < adapter.memory.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = adapter.memory.memoryHeaps[i];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0 || heap.size <= adapter.info.memory_bytes) continue;
    adapter.info.memory_bytes = heap.size;
    adapter.info.budget_bytes = has_budget ? budget.heapBudget[i] : heap.size;
  }
  adapter.info.max_allocation_bytes = std::min(adapter.info.max_allocation_bytes, adapter.info.memory_bytes);
  // One buffer covers each allocation, and not every driver refuses one that is too large.
  if (!has_extension(extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) return;
  const auto buffers = properties_of<VkPhysicalDeviceMaintenance4Properties>(
      adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
  adapter.info.max_allocation_bytes = std::min(adapter.info.max_allocation_bytes, buffers.maxBufferSize);
}

// What the device surely gets through in a fifth of a second. Drivers reset it after 2 s, and Intel's after 0.64.
std::uint64_t submission_bytes(const DeviceInfo& info) {
  constexpr std::uint64_t kUnitBytes = 512 << 20;
  constexpr std::uint32_t kFewUnits = 8;
  return kUnitBytes * (info.discrete ? std::max(info.compute_units, kFewUnits) : 2);
}

// One thread's time for the kernels of an ordinary job. docs/devices.md has the measurements.
double compile_seconds(const Adapter& adapter) { return adapter.properties.vendorID == kIntelVendor ? 4 : 2; }

void consult_cache(Adapter& adapter, const Overrides& overrides) {
  DeviceInfo& info = adapter.info;
  info.compile_seconds = has_kernel_cache(adapter, overrides) ? 0 : compile_seconds(adapter);
  const std::optional<bool> passed = load_verdict(adapter, overrides);
  info.needs_check = !passed && !overrides.skip_check;
  info.has_differed = passed == false && !overrides.skip_check;
  if (info.has_differed) info.problem = refusal(adapter, overrides);
}

std::uint32_t count_compute_units(const Adapter& adapter, const Extensions& extensions) {
  if (has_extension(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (has_extension(extensions, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderCoreProperties2AMD>(
               adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
  return adapter.info.software ? thread_count() : 0;
}

void apply(const Overrides& overrides, DeviceInfo& info) {
  if (overrides.baseline) {
    info.shared_memory_bytes = std::min(info.shared_memory_bytes, kBaselineSharedBytes);
    info.max_workgroup_size = std::min(info.max_workgroup_size, kBaselineWorkgroupSize);
    info.max_workgroups = std::min(info.max_workgroups, kBaselineWorkgroups);
    info.max_allocation_bytes = std::min(info.max_allocation_bytes, kBaselineAllocationBytes);
    info.subgroup_operations = false;
    info.int64_atomics = false;
    info.float64 = false;
  }
  info.submission_bytes = overrides.submission_bytes.value_or(submission_bytes(info));
  if (overrides.unified_memory) info.unified_memory = *overrides.unified_memory != 0;
  info.max_allocation_bytes = std::min(info.max_allocation_bytes, overrides.max_allocation_bytes.value_or(UINT64_MAX));
}

}  // namespace

std::optional<QueueFamilies> choose_families(std::span<const VkQueueFamilyProperties> families) {
  const auto find = [&](VkQueueFlags wanted, VkQueueFlags unwanted) -> std::optional<std::uint32_t> {
    for (std::uint32_t i = 0; i < families.size(); ++i) {
      if ((families[i].queueFlags & (wanted | unwanted)) == wanted) return i;
    }
    return std::nullopt;
  };
  std::optional<std::uint32_t> compute = find(VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
  if (!compute) compute = find(VK_QUEUE_COMPUTE_BIT, 0);
  if (!compute) return std::nullopt;
  return QueueFamilies{*compute,
                       find(VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT).value_or(*compute)};
}

Adapter inspect_adapter(int index, const Overrides& overrides) {
  Adapter adapter{.handle = instance().devices.at(index).handle, .uuid = instance().devices.at(index).uuid};
  adapter.info.index = index;
  vkGetPhysicalDeviceProperties(adapter.handle, &adapter.properties);
  read_limits(adapter);
  if (adapter.properties.apiVersion < VK_API_VERSION_1_2) {
    adapter.info.problem = fmt::format("it has Vulkan {}, and 1.2 is needed", adapter.info.api_version);
    return adapter;
  }
  const Extensions extensions = extensions_of(adapter.handle);
  read_features(adapter);
  read_memory(adapter, extensions);
  adapter.info.compute_units = count_compute_units(adapter, extensions);
  // A driver that lists this extension requires it to be enabled.
  constexpr const char* kPortability = "VK_KHR_portability_subset";
  if (has_extension(extensions, kPortability)) adapter.extensions.push_back(kPortability);
  constexpr const char* kStatistics = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  adapter.reports_statistics = overrides.kernel_statistics && has_extension(extensions, kStatistics);
  if (adapter.reports_statistics) adapter.extensions.push_back(kStatistics);
  apply(overrides, adapter.info);
  consult_cache(adapter, overrides);
  return adapter;
}

}  // namespace trainer::compute
