#include "engine/job/open_devices.h"

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/compute/choice.h"
#include "engine/job/device_check.h"

namespace trainer {
namespace {

// The largest kernel takes about this share of the time of all, so more threads do not help.
constexpr int kMostCompilers = 3;

compute::Device open_checked(int index, const DeviceOptions& options, bool profile) {
  compute::Device device(index, {.timeout_seconds = options.timeout, .has_test_faults = false});
  if (device.info().needs_check) device.note_check(trains_as_the_cpu(device));
  device.configure(
      {.memory_limit_bytes = options.memory_limit, .profile = profile, .timeout_seconds = options.timeout});
  return device;
}

}  // namespace

std::vector<compute::DeviceInfo> list_candidates(const DeviceOptions& options, std::optional<std::size_t> seat) {
  const bool gpu_only = options.backend == BackendChoice::kAuto;
  if (seat && !options.index.empty()) {
    return compute::choose_devices({&options.index[*seat % options.index.size()], 1}, gpu_only);
  }
  std::vector<compute::DeviceInfo> devices = compute::choose_devices(options.index, gpu_only);
  if (seat) {
    const std::size_t best_count =
        std::ranges::count(devices, devices.front().discrete, &compute::DeviceInfo::discrete);
    std::ranges::rotate(std::span(devices).first(best_count),
                        std::span(devices).begin() + static_cast<int>(*seat % best_count));
  }
  return devices;
}

double compile_seconds(const std::vector<compute::DeviceInfo>& candidates) {
  return candidates.front().compile_seconds / std::min(thread_count(), kMostCompilers);
}

std::vector<compute::Device> open_devices(const std::vector<compute::DeviceInfo>& candidates,
                                          const DeviceOptions& options, bool profile) {
  std::vector<compute::Device> devices;
  for (const compute::DeviceInfo& candidate : candidates) {
    try {
      devices.push_back(open_checked(candidate.index, options, profile));
      if (options.index.empty()) break;
    } catch (const Error& error) {
      const bool may_pass_over = options.backend == BackendChoice::kAuto && options.index.empty();
      if (!may_pass_over || error.fault() != Fault::kDevice || &candidate == &candidates.back()) throw;
      info("passing over a GPU: {}", error.what());
    }
  }
  return devices;
}

}  // namespace trainer
