// The backend that runs on a Vulkan device.
#pragma once

#include <memory>

#include "engine/boost/backend.h"
#include "engine/compute/device.h"

namespace trainer::vulkan {

// Compiles the kernels that most runs need, so call it while the data is still being read.
std::unique_ptr<Backend> make_backend(const compute::Device& device);

}  // namespace trainer::vulkan
