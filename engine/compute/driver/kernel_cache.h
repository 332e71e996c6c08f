// The file that holds a driver's compiled kernels. It only saves time, so no fault of it is an error.
#pragma once

#include <string>
#include <string_view>

#include "engine/compute/driver/gpu.h"

namespace trainer::compute {

// Empty if the file is absent, damaged, or made from other shaders: drivers trust what they are given.
std::string load_kernel_cache(const Gpu& gpu);
void save_kernel_cache(const Gpu& gpu, std::string_view data);

}  // namespace trainer::compute
