// For test programs that need Vulkan throughout.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "engine/compute/device.h"

namespace trainer::compute {

// The index of the first usable device. Without one the program ends, with the code that CTest reports as a skip.
inline int require_device() {
  for (const DeviceInfo& device : list_devices().devices) {
    if (device.problem.empty()) return device.index;
  }
  std::puts("skipped: no usable Vulkan device");
  std::exit(77);
}

}  // namespace trainer::compute
