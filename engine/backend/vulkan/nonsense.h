// The fault of a device that has returned what its kernels cannot have computed.
#pragma once

#include "engine/base/error.h"
#include "engine/compute/device.h"

namespace trainer::vulkan {

class Nonsense : public Error {
 public:
  // `symptom` completes the device's name.
  Nonsense(const compute::Device& device, std::string_view symptom)
      : Error(Fault::kDevice, fmt::format("device {} ({}) {}, so it or its driver is faulty; use the cpu backend",
                                          device.info().index, device.info().name, symptom)) {}
};

}  // namespace trainer::vulkan
