#include "engine/compute/driver/instance.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "engine/base/error.h"
#include "engine/compute/driver/overrides.h"

namespace trainer::compute {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

std::atomic<bool> validation_failed = false;

// A message can come from any thread or destructor, where nothing may throw.
VKAPI_ATTR VkBool32 VKAPI_CALL note_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                            VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  std::fprintf(stderr, "Vulkan validation: %s\n", data->pMessage);
  validation_failed = true;
  return VK_FALSE;
}

VkResult listen_to_validation(VkInstance handle) {
  const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                   VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                .pfnUserCallback = note_message};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  return vkCreateDebugUtilsMessengerEXT(handle, &info, nullptr, &messenger);
}

VkResult create_instance(bool validate, VkInstance& handle) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "trainer", .apiVersion = VK_API_VERSION_1_2};
  const VkValidationFeatureEnableEXT synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT validation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                           .enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronisation};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  std::vector<const char*> extensions;
  if (validate) {
    info.pNext = &validation;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  const VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result != VK_SUCCESS) return result;
  volkLoadInstanceOnly(handle);
  return validate ? listen_to_validation(handle) : VK_SUCCESS;
}

ListedDevice identify(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(handle, &properties);
  ListedDevice device{
      .handle = handle, .type = properties.deviceType, .is_nvidia = properties.vendorID == kNvidiaVendor};
  if (properties.apiVersion < VK_API_VERSION_1_2) return device;
  const auto ids = properties_of<VkPhysicalDeviceIDProperties>(handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
  for (const std::uint8_t byte : ids.deviceUUID) device.uuid += fmt::format("{:02x}", byte);
  if (device.uuid.find_first_not_of('0') == std::string::npos) device.uuid.clear();
  if (has_extension(extensions_of(handle), VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
    const auto bus = properties_of<VkPhysicalDevicePCIBusInfoPropertiesEXT>(
        handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
    device.bus_place = std::uint64_t{bus.pciDomain} << 32 | bus.pciBus << 16 | bus.pciDevice << 8 | bus.pciFunction;
  }
  return device;
}

Instance start() {
  if (volkInitialize() != VK_SUCCESS) {
    return {.problem = "the Vulkan loader (libvulkan.so.1) is not installed; on Debian, install libvulkan1"};
  }
  VkInstance handle = VK_NULL_HANDLE;
  const VkResult result = create_instance(read_overrides().validate, handle);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    fail(Fault::kDevice, "TRAINER_VULKAN_VALIDATE needs {}; on Debian, install vulkan-validationlayers",
         kValidationLayer);
  }
  if (result != VK_SUCCESS && result != VK_ERROR_INCOMPATIBLE_DRIVER) {
    return {.problem = "Vulkan did not start: " + describe(result)};
  }
  std::vector<ListedDevice> listed;
  if (result == VK_SUCCESS) {
    std::ranges::transform(enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, handle), std::back_inserter(listed),
                           identify);
  }
  if (listed.empty()) {
    return {.problem = "no Vulkan driver found a device; install your GPU's driver, or mesa-vulkan-drivers"};
  }
  const char* cuda_list = std::getenv("CUDA_VISIBLE_DEVICES");
  Instance found{.devices = visible_devices(listed, cuda_list)};
  if (std::ranges::any_of(listed, &ListedDevice::is_nvidia) &&
      std::ranges::none_of(found.devices, &ListedDevice::is_nvidia)) {
    found.problem = fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", which hides every NVIDIA GPU", cuda_list);
  }
  return found;
}

}  // namespace

const Instance& instance() {
  static const Instance started = start();
  return started;
}

bool validation_has_failed() { return validation_failed; }

std::vector<VkExtensionProperties> extensions_of(VkPhysicalDevice device) {
  return enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, device, nullptr);
}

std::string describe(VkResult result) {
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost (a driver reset, a timeout or a hardware fault)";
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return "the driver is out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "the driver is out of device memory";
    case VK_ERROR_INITIALIZATION_FAILED:
      return "the driver could not initialise";
    default:
      return fmt::format("the driver returned VkResult {}", static_cast<int>(result));
  }
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const auto& extension) { return name == extension.extensionName; });
}

}  // namespace trainer::compute
