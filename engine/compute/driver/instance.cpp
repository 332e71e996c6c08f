#include "engine/compute/driver/instance.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/compute/driver/overrides.h"

namespace trainer::compute {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

// A message can come from any thread or destructor, where nothing may throw.
VKAPI_ATTR VkBool32 VKAPI_CALL exit_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                               VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  std::fprintf(stderr, "error: Vulkan validation: %s\n", data->pMessage);
  std::_Exit(static_cast<int>(Fault::kDevice));
}

VkResult listen_to_validation(VkInstance handle) {
  const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                   VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                .pfnUserCallback = exit_on_message};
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
#ifdef __APPLE__
  // The loader hides MoltenVK otherwise. Its fast mathematics would void the split search's error margin.
  info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  setenv("MVK_CONFIG_FAST_MATH_ENABLED", "0", 1);
#endif
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  const VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result != VK_SUCCESS) return result;
  volkLoadInstanceOnly(handle);
  return validate ? listen_to_validation(handle) : VK_SUCCESS;
}

int preference(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 1;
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
  Instance found;
  if (result == VK_SUCCESS) found.devices = enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, handle);
  std::ranges::stable_sort(found.devices, {}, preference);
  if (found.devices.empty()) {
    found.problem = "no Vulkan driver found a device; install your GPU's driver, or mesa-vulkan-drivers";
  }
  return found;
}

}  // namespace

const Instance& instance() {
  static const Instance started = start();
  return started;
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
