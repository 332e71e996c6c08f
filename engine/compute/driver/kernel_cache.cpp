#include "engine/compute/driver/kernel_cache.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "engine/base/atomic_file.h"
#include "engine/base/checksum.h"
#include "engine/base/error.h"
#include "engine/compute/shader.h"

namespace trainer::compute {
namespace {

std::string cache_path(const Gpu& gpu) {
  const VkPhysicalDeviceProperties& properties = gpu.adapter().properties;
  const std::string_view driver(reinterpret_cast<const char*>(properties.pipelineCacheUUID), VK_UUID_SIZE);
  return fmt::format("{}/kernels-{:016x}.bin", gpu.overrides().cache_folder, checksum(driver, properties.deviceID));
}

// The file's first line. It covers the shaders too, so that a new build starts the file afresh.
std::string seal(std::string_view data) {
  std::uint64_t sum = checksum(data);
  for (const Shader& shader : trainer_shaders()) {
    sum = checksum({reinterpret_cast<const char*>(shader.code.data()), shader.code.size_bytes()}, sum);
  }
  return fmt::format("trainer kernels 1 {:016x}", sum);
}

}  // namespace

std::string load_kernel_cache(const Gpu& gpu) {
  if (gpu.overrides().cache_folder.empty()) return {};
  std::ifstream file(cache_path(gpu), std::ios::binary);
  std::string first_line;
  std::getline(file, first_line);
  std::ostringstream rest;
  rest << file.rdbuf();
  return first_line == seal(rest.view()) ? std::move(rest).str() : std::string();
}

void save_kernel_cache(const Gpu& gpu, std::string_view data) {
  if (gpu.overrides().cache_folder.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(gpu.overrides().cache_folder, ignored);
  try {
    write_file(cache_path(gpu), seal(data).append("\n").append(data));
  } catch (const Error&) {
    return;  // a read-only home folder is common in containers
  }
}

}  // namespace trainer::compute
