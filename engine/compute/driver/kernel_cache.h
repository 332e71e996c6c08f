// What is kept on disk of a device and its driver: the compiled kernels, and whether they computed what the CPU does.
// The files only save time, so no fault of theirs is an error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/compute/driver/gpu.h"

namespace trainer::compute {

// Whether there are kernels of this build. It reads only the file's first line.
bool has_kernel_cache(const Adapter& adapter, const Overrides& overrides);
// Empty if the file is absent, damaged, or made from other shaders: drivers trust what they are given.
std::string load_kernel_cache(const Gpu& gpu);
void save_kernel_cache(const Gpu& gpu, std::string_view data);

// Whether the device passed its check with this driver and build; nothing if that is not known.
std::optional<bool> load_verdict(const Adapter& adapter, const Overrides& overrides);
void save_verdict(const Gpu& gpu, bool passed);
// The DeviceInfo::problem of a device that did not.
std::string refusal(const Adapter& adapter, const Overrides& overrides);

}  // namespace trainer::compute
