// What this machine can train on.
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/compute/device.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;
using compute::DeviceInfo;

constexpr int kHostIndex = -1;

DeviceInfo host_info() {
  DeviceInfo host;
  host.index = kHostIndex;
  host.name = fmt::format("CPU, {} thread{}", thread_count(), thread_count() == 1 ? "" : "s");
  host.driver = "built in";
  host.unified_memory = true;
  host.memory_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  host.max_allocation_bytes = host.memory_bytes;
  return host;
}

std::string as_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    const bool host = device.index == kHostIndex;
    Json& entry = list.emplace_back();
    entry["index"] = host ? Json() : Json(device.index);
    entry["backend"] = host ? "cpu" : "vulkan";
    entry["name"] = device.name;
    entry["driver"] = device.driver;
    entry["api_version"] = host ? Json() : Json(device.api_version);
    entry["software"] = device.software;
    entry["memory_bytes"] = device.memory_bytes;
    entry["max_allocation_bytes"] = device.max_allocation_bytes;
    entry["unified_memory"] = device.unified_memory;
    entry["usable"] = device.problem.empty();
    entry["problem"] = device.problem.empty() ? Json() : Json(device.problem);
  }
  return list.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string usability(const DeviceInfo& device) {
  if (!device.problem.empty()) return "no: " + device.problem;
  if (device.index == kHostIndex) return "yes, with --backend cpu";
  return device.software ? "yes, with --backend vulkan; auto passes over a software driver" : "yes";
}

std::string gibibytes(std::uint64_t bytes) { return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30)); }

std::string as_text(const std::vector<DeviceInfo>& devices) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    text += fmt::format("  {:<20}{}\n", name, value);
  };
  for (const DeviceInfo& device : devices) {
    const bool host = device.index == kHostIndex;
    text += fmt::format("{}: {}\n", host ? "host" : std::to_string(device.index), device.name);
    add("memory", gibibytes(device.memory_bytes));
    if (!host) {
      add("largest allocation", gibibytes(device.max_allocation_bytes));
      add("unified memory", device.unified_memory ? "yes" : "no");
      add("driver", device.driver + ", Vulkan " + device.api_version);
    }
    add("usable", usability(device));
  }
  return text;
}

}  // namespace

std::string describe_machine(bool json) {
  compute::DeviceList list = compute::list_devices();
  if (!list.problem.empty()) info("{}{}", list.devices.empty() ? "no Vulkan device: " : "", list.problem);
  list.devices.push_back(host_info());
  return json ? as_json(list.devices) : as_text(list.devices);
}

}  // namespace trainer
