#include "engine/job/runner.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/compute/choice.h"
#include "engine/cpu/backend.h"
#include "engine/vulkan/backend.h"

namespace trainer {
namespace {

// A cold start of the driver, and the least that a round costs in submissions and waits, on an H100.
constexpr double kGpuStartSeconds = 0.5;
constexpr double kGpuRoundSeconds = 0.5e-3;
// One thread's time for one tree, per row and per row and feature.
constexpr double kCpuRowSeconds = 15e-9;
constexpr double kCpuCellSeconds = 1.5e-9;
// Fewer rows than this do not keep another thread busy.
constexpr double kRowsPerThread = 20000;

}  // namespace

bool repays_gpu(const JobSize& size, int thread_count) {
  const auto rows = static_cast<double>(size.table.row_count);
  const double threads = std::clamp<double>(rows / kRowsPerThread, 1, thread_count);
  const double tree_seconds = rows * (kCpuRowSeconds + kCpuCellSeconds * static_cast<double>(size.table.feature_count));
  return size.round_count * (size.trees_per_round * tree_seconds / threads - kGpuRoundSeconds) > kGpuStartSeconds;
}

Runner::Runner(DeviceOptions options, bool profile) : options_(std::move(options)), profile_(profile) {
  if (options_.index.size() > 1) {
    fail(Fault::kUsage, "device.index lists {} devices, and training on several is not supported; give one index",
         options_.index.size());
  }
  if (options_.backend == "vulkan") open_in_background();
}

void Runner::open_in_background() {
  opening_ = std::async(std::launch::async, [this] {
    const compute::DeviceOptions options{.memory_limit_bytes = options_.memory_limit, .profile = profile_};
    const int index = compute::choose_device(options_.index, options_.backend == "auto");
    return vulkan::make_backend(device_.emplace(index, options));
  });
}

void Runner::foresee(const JobSize& size) {
  if (options_.backend != "auto" || opening_.valid() || backend_ || !repays_gpu(size, thread_count())) return;
  if (compute::gpu_may_be_present()) {
    open_in_background();
  } else {
    cpu_reason_ = "no Vulkan driver for a GPU is installed";
  }
}

void Runner::use_cpu(const std::string& reason) {
  backend_ = cpu::make_backend(profile_);
  device_.reset();
  loaded_ = false;
  info("training on {}{}", backend_->name(), options_.backend == "auto" ? ": " + reason : "");
}

void Runner::choose() {
  if (!opening_.valid()) return use_cpu(cpu_reason_);
  try {
    backend_ = opening_.get();
  } catch (const Error& error) {
    if (options_.backend != "auto" || error.fault() != Fault::kDevice) throw;
    return use_cpu(fmt::format("no GPU is usable ({})", error.what()));
  }
  info("training on {}{}", backend_->name(), options_.backend == "auto" ? ": the job is large enough to repay it" : "");
}

void Runner::load(Problem problem) {
  problem_ = std::move(problem);
  loaded_ = false;
}

std::unique_ptr<Booster> Runner::start_on_backend(const TrainParams& params) {
  if (!loaded_) backend_->load(problem_.sets);
  loaded_ = true;
  return std::make_unique<Booster>(*backend_, params, problem_);
}

std::unique_ptr<Booster> Runner::start(const TrainParams& params) {
  if (!backend_) choose();
  try {
    return start_on_backend(params);
  } catch (const Error& error) {
    if (options_.backend != "auto" || !device_ || error.fault() != Fault::kDevice) throw;
    warn(Fault::kDevice, "{} cannot take the job: {}", backend_->name(), error.what());
  }
  use_cpu("the GPU cannot take the job");
  return start_on_backend(params);
}

}  // namespace trainer
