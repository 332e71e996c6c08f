#include "engine/compute/choice.h"

#include <algorithm>
#include <string>

#include "engine/base/error.h"
#include "engine/compute/device.h"

namespace trainer::compute {
namespace {

int choose_gpu(std::span<const int> wanted) {
  const DeviceList list = list_devices();
  if (list.devices.empty()) fail(Fault::kDevice, "{}", list.problem);
  std::string reason = "there is no device with that index";
  for (const DeviceInfo& device : list.devices) {
    if (!wanted.empty() && wanted.front() != device.index) continue;
    if (!device.software && device.problem.empty()) return device.index;
    reason = fmt::format("{}: {}", device.name, device.software ? "it is a software driver" : device.problem);
  }
  fail(Fault::kDevice, "{}", reason);
}

}  // namespace

int choose_device(std::span<const int> wanted, bool gpu_only) {
  if (gpu_only) return choose_gpu(wanted);
  if (!wanted.empty()) return wanted.front();
  const DeviceList list = list_devices();
  const auto usable = std::ranges::find(list.devices, std::string(), &DeviceInfo::problem);
  return usable == list.devices.end() ? 0 : usable->index;
}

}  // namespace trainer::compute
