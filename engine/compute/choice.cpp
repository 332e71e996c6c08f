#include "engine/compute/choice.h"

#include <algorithm>

#include "engine/base/error.h"

namespace trainer::compute {
namespace {

DeviceInfo find_device(const DeviceList& list, int index, bool gpu_only) {
  const auto device = std::ranges::find(list.devices, index, &DeviceInfo::index);
  if (device != list.devices.end() && (!gpu_only || (!device->software && device->problem.empty()))) return *device;
  if (gpu_only) {
    if (!list.problem.empty()) fail(Fault::kDevice, "{}", list.problem);
    if (device == list.devices.end()) fail(Fault::kDevice, "there is no device with that index");
    fail(Fault::kDevice, "{}: {}", device->name, device->software ? "it is a software driver" : device->problem);
  }
  DeviceInfo absent;
  absent.index = index;
  return absent;
}

}  // namespace

std::vector<DeviceInfo> choose_devices(std::span<const int> wanted, bool gpu_only) {
  const DeviceList list = list_devices();
  std::vector<DeviceInfo> chosen;
  for (const int index : wanted) chosen.push_back(find_device(list, index, gpu_only));
  if (!wanted.empty()) return chosen;
  // Software must not stand in for a GPU that was refused by its check, or the run after the refusal would crawl.
  const bool has_gpu = std::ranges::any_of(list.devices, [](const DeviceInfo& device) {
    return !device.software && (device.problem.empty() || device.has_differed);
  });
  for (const DeviceInfo& device : list.devices) {
    if (device.problem.empty() && !(device.software && (gpu_only || has_gpu))) chosen.push_back(device);
  }
  if (chosen.empty()) chosen.push_back(find_device(list, 0, gpu_only));
  return chosen;
}

}  // namespace trainer::compute
