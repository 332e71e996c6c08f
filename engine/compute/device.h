// Vulkan devices: finding them, opening one, compiling its kernels and waiting for its work.
// Every failure is an Error of kind Fault::kDevice. docs/devices.md lists the environment overrides.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace trainer::compute {

struct Context;
struct Pipeline;

struct DeviceInfo {
  int index = 0;
  std::string name;
  std::string driver;
  std::string api_version;
  std::string problem;         // why the device cannot be opened; empty if it can
  bool needs_check = false;    // its results have not yet been compared with the CPU's, under this driver
  bool has_differed = false;   // they have, and that is its problem
  double compile_seconds = 0;  // one thread's time to compile what a job needs and the kernel cache lacks
  bool software = false;
  bool discrete = false;
  bool unified_memory = false;
  std::uint64_t memory_bytes = 0;
  std::uint64_t budget_bytes = 0;  // what other programs leave of memory_bytes
  std::uint64_t max_allocation_bytes = 0;
  std::uint64_t submission_bytes = 0;  // the most work for one submission, in bytes read and written
  std::uint32_t shared_memory_bytes = 0;
  std::uint32_t max_workgroup_size = 0;
  std::uint32_t max_workgroups = 0;  // along x; y and z allow 65,535
  std::uint32_t compute_units = 0;   // 0 if the driver does not say
  bool subgroup_operations = false;  // vote, ballot, shuffle and arithmetic, on 64-bit integers too; of any size
  bool int64_atomics = false;        // in buffers
  bool float64 = false;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;  // discrete GPUs first, software drivers last
  std::string problem;              // why there are none, or no GPU among them
};

// Starts Vulkan on first use. A machine without a loader or a driver gives an empty list, not an error.
DeviceList list_devices();

// Whether a driver is installed that could run a GPU. Starts nothing, so it costs microseconds.
bool gpu_may_be_present();

struct KernelSpec {
  std::string shader;                      // "grow/histogram" is shaders/grow/histogram.comp
  std::vector<std::uint32_t> constants{};  // specialisation constants 0, 1, ..
  std::string variant{};                   // one of the names on the shader's `// variants:` line
};

// Valid for as long as its device.
using Kernel = const Pipeline*;

// Names a submission. Later ones have larger tickets, and 0 is always done.
using Ticket = std::uint64_t;

struct MemoryUse {
  std::uint64_t current_bytes = 0;  // in tensors on the device
  std::uint64_t peak_bytes = 0;     // the most that the pool has held
  std::uint64_t limit_bytes = 0;
  std::uint64_t free_bytes = 0;  // what new tensors can surely have of that
  bool streamed = false;         // whether any tensor has been
};

struct StepTime {
  std::string name;
  double seconds = 0;
  std::uint64_t runs = 0;
};

struct DeviceOptions {
  std::uint64_t memory_limit_bytes = 0;  // 0: the device's budget
  bool profile = false;                  // time every step; steps then never overlap, and submit waits
  double timeout_seconds = 0;            // in which a busy device must finish a submission; 0: the default
  bool has_test_faults = true;           // those that the environment asks for
};

// A logical device. Copies share it, and it stays open while a tensor or graph uses it.
// Any thread may call it.
class Device {
 public:
  explicit Device(int index, const DeviceOptions& options = {});
  // As if it had been opened with these, but with its kernels. For a device that has no tensor and no other user.
  void configure(const DeviceOptions& options) const;
  // Keeps the outcome of a comparison with the CPU for later runs. A device that failed is a fault, now and then.
  void note_check(bool passed) const;

  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] MemoryUse memory() const;
  // The memory that new tensors of Placement::kRows leave free for those that must be on the device.
  void set_headroom(std::uint64_t bytes) const;
  // One line on what is streamed now, and why; empty if nothing is.
  [[nodiscard]] std::string streaming_plan() const;

  // Compiles on first use.
  [[nodiscard]] Kernel kernel(const KernelSpec& spec) const;
  // Compiles in parallel those that are new, so that `kernel` returns at once.
  void compile(std::span<const KernelSpec> specs) const;

  [[nodiscard]] bool done(Ticket ticket) const;
  // Afterwards the host sees what that submission, and all before it, wrote to host-visible tensors.
  void wait(Ticket ticket) const;
  void wait_idle() const;

  // Device time by step name, in order of first use. Empty without DeviceOptions::profile.
  [[nodiscard]] std::vector<StepTime> profile() const;
  // Bytes read plus bytes written per second by a large copy.
  [[nodiscard]] double measure_bandwidth() const;

  [[nodiscard]] Context& context() const { return *context_; }

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace trainer::compute
