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

constexpr std::string_view kPassed = "passed";
constexpr std::string_view kDiffered = "differed";

std::uint64_t shaders_checksum() {
  static const std::uint64_t all = [] {
    std::uint64_t sum = 0;
    for (const Shader& shader : trainer_shaders()) {
      sum = checksum({reinterpret_cast<const char*>(shader.code.data()), shader.code.size_bytes()}, sum);
    }
    return sum;
  }();
  return all;
}

std::uint64_t compiler_checksum(const Adapter& adapter) {
  const VkPhysicalDeviceProperties& properties = adapter.properties;
  return checksum({reinterpret_cast<const char*>(properties.pipelineCacheUUID), VK_UUID_SIZE}, properties.deviceID);
}

// Both are empty where there is no cache.
std::string cache_path(const Adapter& adapter, const Overrides& overrides) {
  if (overrides.cache_folder.empty()) return {};
  return fmt::format("{}/kernels-{:016x}.bin", overrides.cache_folder, compiler_checksum(adapter));
}

std::string verdict_path(const Adapter& adapter, const Overrides& overrides) {
  if (overrides.cache_folder.empty()) return {};
  const std::string subject = fmt::format("{} {} {} {} {}", adapter.uuid, adapter.info.driver,
                                          adapter.properties.driverVersion, overrides.baseline, shaders_checksum());
  return fmt::format("{}/check-{:016x}.txt", overrides.cache_folder, checksum(subject, compiler_checksum(adapter)));
}

// The start of the first line, which goes on with the data's checksum. A new build starts the file afresh.
std::string seal_start() { return fmt::format("trainer kernels 2 {:016x} ", shaders_checksum()); }
std::string seal(std::string_view data) { return fmt::format("{}{:016x}", seal_start(), checksum(data)); }

std::string first_line_of(std::ifstream& file) {
  std::string line;
  std::getline(file, line);
  return line;
}

void save_in_cache(const std::string& path, std::string_view bytes) {
  if (path.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  try {
    write_file(path, bytes);
  } catch (const Error&) {
    return;  // a read-only home folder is common in containers
  }
}

}  // namespace

bool has_kernel_cache(const Adapter& adapter, const Overrides& overrides) {
  std::ifstream file(cache_path(adapter, overrides), std::ios::binary);
  return first_line_of(file).starts_with(seal_start());
}

std::string load_kernel_cache(const Gpu& gpu) {
  std::ifstream file(cache_path(gpu.adapter(), gpu.overrides()), std::ios::binary);
  const std::string first_line = first_line_of(file);
  std::ostringstream rest;
  rest << file.rdbuf();
  return first_line == seal(rest.view()) ? std::move(rest).str() : std::string();
}

void save_kernel_cache(const Gpu& gpu, std::string_view data) {
  save_in_cache(cache_path(gpu.adapter(), gpu.overrides()), seal(data).append("\n").append(data));
}

std::optional<bool> load_verdict(const Adapter& adapter, const Overrides& overrides) {
  std::ifstream file(verdict_path(adapter, overrides));
  const std::string verdict = first_line_of(file);
  return verdict == kPassed || verdict == kDiffered ? std::optional(verdict == kPassed) : std::nullopt;
}

void save_verdict(const Gpu& gpu, bool passed) {
  save_in_cache(verdict_path(gpu.adapter(), gpu.overrides()),
                fmt::format("{}\n{}\n{}\n", passed ? kPassed : kDiffered, gpu.info().name, gpu.info().driver));
}

std::string refusal(const Adapter& adapter, const Overrides& overrides) {
  const std::string path = verdict_path(adapter, overrides);
  return fmt::format("with the driver {} it trained a test model that differs from the CPU's; update the driver, {}{}",
                     adapter.info.driver,
                     overrides.baseline ? "or use the cpu backend" : "or try TRAINER_VULKAN_BASELINE=1",
                     path.empty() ? "" : " (delete " + path + " to test it again)");
}

}  // namespace trainer::compute
