// Which device to open when the user names none, or leaves the backend to us.
#pragma once

#include <span>
#include <vector>

#include "engine/compute/device.h"

namespace trainer::compute {

// The devices of `wanted`, or if that is empty the usable ones, best first. With `gpu_only`, to be left with one that
// is unusable or a software driver is a kDevice fault that says so; otherwise opening it will say what is wrong.
std::vector<DeviceInfo> choose_devices(std::span<const int> wanted, bool gpu_only);

}  // namespace trainer::compute
