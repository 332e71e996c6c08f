// A driver's compiler may be wrong. So before its first job, a device trains a tiny model that must equal the CPU's.
#pragma once

#include "engine/compute/device.h"

namespace trainer {

// `device` must have no other user.
bool trains_as_the_cpu(const compute::Device& device);

}  // namespace trainer
