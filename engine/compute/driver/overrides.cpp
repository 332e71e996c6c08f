#include "engine/compute/driver/overrides.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "engine/base/error.h"

namespace trainer::compute {
namespace {

std::optional<std::uint64_t> number(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  const std::string_view text = value;
  std::uint64_t result = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), result);
  if (error != std::errc() || end != text.end()) fail(Fault::kUsage, "{} is '{}'; use a whole number", variable, text);
  return result;
}

std::string cache_folder() {
  if (const char* folder = std::getenv("TRAINER_CACHE_DIR")) return folder;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches == '/') {
    return std::string(caches) + "/trainer";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') {
    return std::string(home) + "/.cache/trainer";
  }
  return {};
}

}  // namespace

Overrides read_overrides() {
  return {.validate = number("TRAINER_VULKAN_VALIDATE").value_or(0) != 0,
          .baseline = number("TRAINER_VULKAN_BASELINE").value_or(0) != 0,
          .skip_check = number("TRAINER_SKIP_DEVICE_CHECK").value_or(0) != 0,
          .kernel_statistics = number("TRAINER_KERNEL_STATISTICS").value_or(0) != 0,
          .unified_memory = number("TRAINER_UNIFIED_MEMORY"),
          .max_allocation_bytes = number("TRAINER_MAX_ALLOCATION"),
          .submission_bytes = number("TRAINER_SUBMISSION_BYTES"),
          .lose_device_after = number("TRAINER_LOSE_DEVICE_AFTER"),
          .out_of_memory_after = number("TRAINER_OUT_OF_MEMORY_AFTER"),
          .cache_folder = cache_folder()};
}

}  // namespace trainer::compute
