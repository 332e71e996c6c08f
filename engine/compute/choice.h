// Which device to open when the user names none, or leaves the backend to us.
#pragma once

#include <span>
#include <vector>

namespace trainer::compute {

// The first of `wanted`, or if that is empty the best usable device. With `gpu_only`, one that is unusable or a
// software driver is a kDevice fault that says so; otherwise opening it will say what is wrong.
int choose_device(std::span<const int> wanted, bool gpu_only);

// Likewise all of `wanted`, or if that is empty every usable device of the best kind.
std::vector<int> choose_devices(std::span<const int> wanted, bool gpu_only);

}  // namespace trainer::compute
