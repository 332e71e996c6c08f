// The environment variables that make a device look weaker than it is, or fail. docs/devices.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace trainer::compute {

struct Overrides {
  bool validate = false;
  bool baseline = false;
  bool skip_check = false;
  bool kernel_statistics = false;
  std::optional<std::uint64_t> unified_memory;
  std::optional<std::uint64_t> max_allocation_bytes;
  std::optional<std::uint64_t> submission_bytes;
  std::optional<std::uint64_t> lose_device_after;    // submissions
  std::optional<std::uint64_t> out_of_memory_after;  // allocations from the driver
  std::string cache_folder;                          // empty: no cache
};

Overrides read_overrides();

}  // namespace trainer::compute
