#include "engine/compute/driver/visible.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "engine/base/text.h"

namespace trainer::compute {
namespace {

int preference(const ListedDevice& device) {
  if (device.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return device.type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 1;
}

// The place in `by_bus` of the one GPU that `entry` names, or at least its size.
std::size_t find_named_gpu(const std::vector<ListedDevice>& by_bus, std::string entry) {
  std::erase(entry, ' ');
  std::size_t place = by_bus.size();
  if (!entry.starts_with("GPU-") && !entry.starts_with("MIG-")) {
    std::from_chars(entry.data(), entry.data() + entry.size(), place);
    return place;
  }
  std::string digits = lower_case(entry.substr(4));
  std::erase(digits, '-');
  const auto matches = [&](const ListedDevice& device) { return device.uuid.starts_with(digits); };
  if (std::ranges::count_if(by_bus, matches) != 1) return place;
  return std::ranges::find_if(by_bus, matches) - by_bus.begin();
}

void keep_named_gpus(std::vector<ListedDevice>& devices, const char* cuda_list) {
  const auto others = std::ranges::stable_partition(devices, &ListedDevice::is_nvidia);
  std::vector<ListedDevice> by_bus(devices.begin(), others.begin());
  std::ranges::stable_sort(by_bus, {}, &ListedDevice::bus_place);
  std::vector<ListedDevice> kept;
  std::vector<bool> is_kept(by_bus.size());
  std::istringstream entries(cuda_list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const std::size_t place = find_named_gpu(by_bus, entry);
    if (place >= by_bus.size() || is_kept[place]) break;
    is_kept[place] = true;
    kept.push_back(by_bus[place]);
  }
  kept.insert(kept.end(), others.begin(), others.end());
  devices = std::move(kept);
}

}  // namespace

std::vector<ListedDevice> visible_devices(const std::vector<ListedDevice>& listed, const char* cuda_list) {
  std::vector<ListedDevice> devices;
  for (const ListedDevice& device : listed) {
    // A driver that is installed under two manifests lists its GPUs twice.
    if (device.uuid.empty() || std::ranges::count(devices, device.uuid, &ListedDevice::uuid) == 0) {
      devices.push_back(device);
    }
  }
  if (cuda_list != nullptr) keep_named_gpus(devices, cuda_list);
  std::ranges::stable_sort(devices, {}, preference);
  return devices;
}

}  // namespace trainer::compute
