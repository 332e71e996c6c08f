// Takes the Vulkan loader's place, and dresses its first device up as discrete NVIDIA GPUs with the faults of real
// ones.
//
//   FAKE_GPUS=abb       one GPU for each letter; "Fake GPU a" has the UUID aaaa..
//   FAKE_WRONG=a        that GPU skips the dispatches that are indirect or have several rows of workgroups
//   FAKE_IDLE=1         every GPU skips all dispatches
//   FAKE_HANG_AFTER=N   the N-th submission never ends
//   FAKE_MAX_BUFFER=N   maxBufferSize; a larger buffer is logged
//   FAKE_LOG=FILE       gets a line for each event
//
// Each has three queue families: one that draws, one that computes and one that copies. All are the real first one.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

namespace {

VkInstance instance = VK_NULL_HANDLE;
VkPhysicalDevice real_gpu = VK_NULL_HANDLE;
std::atomic<char> open_gpu = 0;  // the letter of the one opened last
std::atomic<std::uint64_t> submission_count = 0;

const char* setting(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::uint64_t limit(const char* name) { return std::strtoull(setting(name, "1000000000000"), nullptr, 10); }

void note(const std::string& event) { std::ofstream(setting("FAKE_LOG"), std::ios::app) << event + "\n"; }

PFN_vkVoidFunction find_real(VkInstance of, const char* name) {
  static const auto find =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  return find(of, name);
}

#define REAL(name) reinterpret_cast<PFN_##name>(find_real(instance, #name))

// A fake GPU's handle points to its letter.
char letter_of(VkPhysicalDevice gpu) { return *reinterpret_cast<const char*>(gpu); }

VkResult list_gpus(VkInstance of, std::uint32_t* count, VkPhysicalDevice* gpus) {
  static std::string letters = setting("FAKE_GPUS", "a");
  instance = of;
  std::uint32_t one = 1;
  REAL(vkEnumeratePhysicalDevices)(of, &one, &real_gpu);
  *count = letters.size();
  for (std::size_t i = 0; gpus != nullptr && i < letters.size(); ++i) {
    gpus[i] = reinterpret_cast<VkPhysicalDevice>(&letters[i]);
  }
  return VK_SUCCESS;
}

void get_properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(real_gpu, properties);
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  properties->vendorID = 0x10de;
  std::ranges::fill(properties->deviceName, 0);
  (std::string("Fake GPU ") + letter_of(gpu)).copy(properties->deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE);
}

void get_more_properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2* all) {
  REAL(vkGetPhysicalDeviceProperties2)(real_gpu, all);
  const VkStructureType type = static_cast<VkBaseOutStructure*>(all->pNext)->sType;
  if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
    std::ranges::fill(static_cast<VkPhysicalDeviceIDProperties*>(all->pNext)->deviceUUID,
                      (letter_of(gpu) - 'a' + 10) * 0x11);
  }
  if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES) {
    static_cast<VkPhysicalDeviceMaintenance4Properties*>(all->pNext)->maxBufferSize = limit("FAKE_MAX_BUFFER");
  }
}

void list_families(VkPhysicalDevice /*gpu*/, std::uint32_t* count, VkQueueFamilyProperties* families) {
  constexpr std::array<VkQueueFlags, 3> kFlags = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT,
                                                  VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, VK_QUEUE_TRANSFER_BIT};
  *count = kFlags.size();
  for (std::size_t i = 0; families != nullptr && i < kFlags.size(); ++i) families[i] = {kFlags.at(i), 1, 64, {1, 1, 1}};
}

VkResult open_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info, const VkAllocationCallbacks* host,
                     VkDevice* device) {
  open_gpu = letter_of(gpu);
  note(std::string("open ") + letter_of(gpu));
  VkDeviceQueueCreateInfo queue = *info->pQueueCreateInfos;
  note("compute in family " + std::to_string(queue.queueFamilyIndex));
  queue.queueFamilyIndex = 0;
  VkDeviceCreateInfo changed = *info;
  changed.queueCreateInfoCount = 1;
  changed.pQueueCreateInfos = &queue;
  return REAL(vkCreateDevice)(real_gpu, &changed, host, device);
}

VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo* info, const VkAllocationCallbacks* host,
                     VkCommandPool* pool) {
  VkCommandPoolCreateInfo changed = *info;
  changed.queueFamilyIndex = 0;
  return REAL(vkCreateCommandPool)(device, &changed, host, pool);
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info, const VkAllocationCallbacks* host,
                       VkBuffer* buffer) {
  note(info->size > limit("FAKE_MAX_BUFFER") ? "buffer too large" : "buffer");
  VkBufferCreateInfo changed = *info;
  changed.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
  return REAL(vkCreateBuffer)(device, &changed, host, buffer);
}

bool hangs() { return submission_count >= limit("FAKE_HANG_AFTER"); }

void block_if_hanging() {
  while (hangs()) pause();
}

VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  ++submission_count;
  note(hangs() ? "hang" : "submit");
  return hangs() ? VK_SUCCESS : REAL(vkQueueSubmit)(queue, count, infos, fence);
}

VkResult wait_idle(VkQueue queue) {
  block_if_hanging();
  return REAL(vkQueueWaitIdle)(queue);
}

void destroy(VkDevice device, const VkAllocationCallbacks* host) {
  block_if_hanging();
  REAL(vkDestroyDevice)(device, host);
}

VkResult begin_recording(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  note("record");
  return REAL(vkBeginCommandBuffer)(commands, info);
}

bool is_idle() { return *setting("FAKE_IDLE") != 0; }

void dispatch(VkCommandBuffer commands, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  if (!is_idle() && (y == 1 || *setting("FAKE_WRONG") != open_gpu)) REAL(vkCmdDispatch)(commands, x, y, z);
}

void dispatch_indirect(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset) {
  if (!is_idle() && *setting("FAKE_WRONG") != open_gpu) REAL(vkCmdDispatchIndirect)(commands, buffer, offset);
}

PFN_vkVoidFunction find_fake(const char* name);

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
  const PFN_vkVoidFunction fake = find_fake(name);
  return fake != nullptr ? fake : REAL(vkGetDeviceProcAddr)(device, name);
}

#define FAKE(name, ...) \
  { #name, reinterpret_cast < PFN_vkVoidFunction>(static_cast <PFN_##name>(__VA_ARGS__)) }
#define OF_REAL_GPU(name) FAKE(name, [](VkPhysicalDevice, auto... rest) { return REAL(name)(real_gpu, rest...); })

PFN_vkVoidFunction find_fake(const char* name) {
  static const std::map<std::string, PFN_vkVoidFunction> fakes = {
      FAKE(vkGetDeviceProcAddr, find_for_device),
      FAKE(vkEnumeratePhysicalDevices, list_gpus),
      FAKE(vkGetPhysicalDeviceProperties, get_properties),
      FAKE(vkGetPhysicalDeviceProperties2, get_more_properties),
      FAKE(vkGetPhysicalDeviceQueueFamilyProperties, list_families),
      OF_REAL_GPU(vkGetPhysicalDeviceFeatures),
      OF_REAL_GPU(vkGetPhysicalDeviceFeatures2),
      OF_REAL_GPU(vkGetPhysicalDeviceMemoryProperties2),
      OF_REAL_GPU(vkEnumerateDeviceExtensionProperties),
      FAKE(vkCreateDevice, open_device),
      FAKE(vkGetDeviceQueue,
           [](VkDevice device, auto, auto, VkQueue* queue) {
             REAL(vkGetDeviceQueue)
             (device, 0, 0, queue);
           }),
      FAKE(vkCreateCommandPool, create_pool),
      FAKE(vkCreateBuffer, create_buffer),
      FAKE(vkQueueSubmit, submit),
      FAKE(vkQueueWaitIdle, wait_idle),
      FAKE(vkDestroyDevice, destroy),
      FAKE(vkBeginCommandBuffer, begin_recording),
      FAKE(vkCmdDispatch, dispatch),
      FAKE(vkCmdDispatchIndirect, dispatch_indirect)};
  const auto found = fakes.find(name);
  return found == fakes.end() ? nullptr : found->second;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance of, const char* name) {
  const PFN_vkVoidFunction fake = find_fake(name);
  return fake != nullptr ? fake : find_real(of, name);
}
