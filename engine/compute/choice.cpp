#include "engine/compute/choice.h"

#include <algorithm>
#include <string>

#include "engine/base/error.h"
#include "engine/compute/device.h"

namespace trainer::compute {
namespace {

void require_gpu(const DeviceList& list, int index) {
  if (list.devices.empty()) fail(Fault::kDevice, "{}", list.problem);
  const auto device = std::ranges::find(list.devices, index, &DeviceInfo::index);
  if (device == list.devices.end()) fail(Fault::kDevice, "there is no device with that index");
  if (!device->software && device->problem.empty()) return;
  fail(Fault::kDevice, "{}: {}", device->name, device->software ? "it is a software driver" : device->problem);
}

std::vector<int> best_devices(const DeviceList& list) {
  const auto best = std::ranges::find(list.devices, std::string(), &DeviceInfo::problem);
  if (best == list.devices.end()) return {0};
  std::vector<int> indices;
  for (const DeviceInfo& device : list.devices) {
    const bool is_alike = device.discrete == best->discrete && device.software == best->software;
    if (is_alike && device.problem.empty()) indices.push_back(device.index);
  }
  return indices;
}

}  // namespace

int choose_device(std::span<const int> wanted, bool gpu_only) {
  return choose_devices(wanted.empty() ? wanted : wanted.first(1), gpu_only).front();
}

std::vector<int> choose_devices(std::span<const int> wanted, bool gpu_only) {
  const DeviceList list = list_devices();
  std::vector<int> indices = wanted.empty() ? best_devices(list) : std::vector(wanted.begin(), wanted.end());
  if (!gpu_only) return indices;
  for (const int index : indices) require_gpu(list, index);
  return indices;
}

}  // namespace trainer::compute
