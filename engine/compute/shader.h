// The SPIR-V that the build embeds.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace trainer::compute {

struct Shader {
  std::string_view name;
  std::string_view variant;
  std::span<const std::uint32_t> code;
};

// Everything under shaders/. The build generates this function.
std::vector<Shader> trainer_shaders();

// Lets kernels name shaders from elsewhere, such as a test's. Call it before any is compiled.
void add_shaders(std::span<const Shader> shaders);

}  // namespace trainer::compute
