// The SPIR-V of tests/compute/shaders. The build generates this function.
#pragma once

#include <vector>

#include "engine/compute/shader.h"

namespace trainer::compute {

std::vector<Shader> test_shaders();

}  // namespace trainer::compute
