#include "engine/compute/device.h"

#include <glob.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/compute/driver/context.h"
#include "engine/compute/driver/instance.h"
#include "engine/compute/driver/kernel_cache.h"
#include "engine/compute/graph.h"

namespace trainer::compute {

DeviceList list_devices() {
  const Overrides overrides = read_overrides();
  DeviceList list{.problem = instance().problem};
  for (int i = 0; i < static_cast<int>(instance().devices.size()); ++i) {
    list.devices.push_back(inspect_adapter(i, overrides).info);
  }
  return list;
}

bool gpu_may_be_present() {
  for (const char* named_drivers : {"VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (std::getenv(named_drivers) != nullptr) return true;
  }
  // The device files of NVIDIA's driver, of the kernel's own drivers, of WSL and of Arm's Mali driver.
  return std::ranges::any_of(
      std::initializer_list<const char*>{"/dev/nvidia*", "/dev/dri/render*", "/dev/dxg", "/dev/mali*"},
      [](const char* pattern) {
        glob_t found{};
        const bool any = glob(pattern, GLOB_NOSORT, nullptr, &found) == 0;
        globfree(&found);
        return any;
      });
}

Device::Device(int index, const DeviceOptions& options)
    : context_(new Context(index), [](Context* context) {
        // A device that hangs is left to the end of the process.
        if (context->queue.drain() && context->copy_queue().drain()) delete context;
      }) {
  configure(options);
}

void Device::configure(const DeviceOptions& options) const {
  context_->queue.configure(options);
  context_->copy_queue().configure(options);
  context_->memory.configure(options);
  context_->profiler.reset();
  if (options.profile) context_->profiler.emplace(context_->gpu);
}

void Device::note_check(bool passed) const {
  const Gpu& gpu = context_->gpu;
  save_verdict(gpu, passed);
  if (!passed) fail(Fault::kDevice, "{} cannot be used: {}", gpu.label(), refusal(gpu.adapter(), gpu.overrides()));
}

const DeviceInfo& Device::info() const { return context_->gpu.info(); }

MemoryUse Device::memory() const { return context_->memory.use(); }

void Device::set_headroom(std::uint64_t bytes) const { context_->memory.set_headroom(bytes); }

std::string Device::streaming_plan() const { return context_->memory.streaming_plan(); }

Kernel Device::kernel(const KernelSpec& spec) const { return context_->pipelines.get({&spec, 1}).front(); }

void Device::compile(std::span<const KernelSpec> specs) const { context_->pipelines.get(specs); }

bool Device::done(Ticket ticket) const { return context_->queue.done(ticket); }

void Device::wait(Ticket ticket) const { context_->queue.wait(ticket); }

void Device::wait_idle() const { wait(context_->queue.last()); }

std::vector<StepTime> Device::profile() const {
  return context_->profiler ? context_->profiler->totals() : std::vector<StepTime>();
}

double Device::measure_bandwidth() const {
  // On a logical device of its own, to leave this one's profile and memory count as they are.
  const Device device(info().index);
  // Several times the largest caches: a GPU's is 50 MiB or so, a processor's less.
  const std::uint64_t wanted = (info().software ? 32 : 512) << 20;
  constexpr std::uint32_t kThreads = 256;
  constexpr std::uint32_t kVectors = 4;
  constexpr std::size_t kGroupBytes = std::size_t{16} * kThreads * kVectors;
  const std::uint64_t room = std::min({wanted, info().max_allocation_bytes, device.memory().limit_bytes / 4});
  const auto groups = static_cast<std::uint32_t>(std::max<std::uint64_t>(1, room / kGroupBytes));
  const std::size_t size_bytes = groups * kGroupBytes;
  const Buffer source(device, size_bytes, "a bandwidth test");
  const Buffer target(device, size_bytes, "a bandwidth test");
  source.fill(1);
  constexpr int kCopies = 8;
  Graph graph(device);
  // A driver's own copies can be several times slower than a shader's.
  const Kernel copy = device.kernel({"compute/copy", {kThreads, kVectors}});
  const std::array addresses{source.address(), target.address()};
  for (int i = 0; i < kCopies; ++i) graph.dispatch("copy", copy, addresses, {groups}, {{source}, {target}});
  graph.run();
  const auto start = std::chrono::steady_clock::now();
  graph.run();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return 2.0 * kCopies * static_cast<double>(size_bytes) / seconds.count();
}

}  // namespace trainer::compute
