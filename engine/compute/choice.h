// Which device to open when the user names none, or leaves the backend to us.
#pragma once

#include <span>

namespace trainer::compute {

// The first of `wanted`, or if that is empty the best usable device. With `gpu_only`, one that is unusable or a
// software driver is a kDevice fault that says so; otherwise opening it will say what is wrong.
int choose_device(std::span<const int> wanted, bool gpu_only);

}  // namespace trainer::compute
