#include "engine/job/runner.h"

#include <algorithm>
#include <utility>

#include "engine/backend/cluster/backends.h"
#include "engine/backend/cpu/backend.h"
#include "engine/backend/vulkan/backend.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/job/open_devices.h"

namespace trainer {
namespace {

std::vector<double> shares_of(const DeviceOptions& options, std::size_t count, const char* members) {
  if (options.shares.size() == count) return options.shares;
  if (!options.shares.empty()) {
    fail(Fault::kUsage, "device.shares has {} entries, but there are {} {}; give one share for each",
         options.shares.size(), count, members);
  }
  std::vector<double> equal(count, 1);
  return equal;
}

}  // namespace

Runner::Runner(DeviceOptions options, bool profile, cluster::Ranks* ranks)
    : options_(std::move(options)), profile_(profile), ranks_(ranks) {
  if (ranks_ != nullptr) ranks_->set_timeout(options_.timeout);
  if (ranks_ != nullptr && options_.threads == 0)
    set_thread_count(std::max(1, thread_count() / ranks_->core_sharer_count()));
  if (ranks_ == nullptr && options_.shares.size() > 1 && options_.index.size() < 2) {
    warn(Fault::kUsage, "device.shares has no effect without several devices in device.index, or MPI ranks");
  }
  if (options_.backend == BackendChoice::kVulkan) open_in_background();
}

Division Runner::division() const {
  return ranks_ == nullptr ? Division() : Division{ranks_, shares_of(options_, ranks_->size(), "ranks")};
}

void Runner::open_in_background() {
  opening_ = std::async(std::launch::async, in_this_job([this, saved = saved_seconds_] { return open_gpu(saved); }));
}

std::unique_ptr<Backend> Runner::open_gpu(double saved_seconds) {
  const std::vector<compute::DeviceInfo> candidates =
      list_candidates(options_, ranks_ != nullptr ? std::optional(ranks_->local_rank()) : std::nullopt);
  if (options_.backend == BackendChoice::kAuto && saved_seconds < compile_seconds(candidates)) {
    cpu_reason_ = fmt::format(
        "the job is too small to repay compiling the kernels of {}; a run with --backend vulkan would cache them",
        candidates.front().name);
    return nullptr;
  }
  devices_ = open_devices(candidates, options_, profile_);
  std::vector<std::unique_ptr<Backend>> backends(devices_.size());
  std::ranges::transform(devices_, backends.begin(), vulkan::make_backend);
  if (backends.size() == 1) return std::move(backends.front());
  return cluster::join_devices(std::move(backends), shares_of(options_, devices_.size(), "devices"), profile_);
}

void Runner::foresee(const JobSize& size) {
  saved_seconds_ = seconds_saved_by_gpu(size, thread_count());
  if (options_.backend != BackendChoice::kAuto || opening_.valid() || backend_ || saved_seconds_ <= 0) return;
  if (compute::gpu_may_be_present()) {
    open_in_background();
  } else {
    cpu_reason_ = "no Vulkan driver for a GPU is installed";
  }
}

void Runner::use_cpu(const std::string& reason) {
  backend_ = cpu::make_backend(profile_);
  devices_.clear();
  loaded_ = false;
  info("training on {}{}", backend_->name(), options_.backend == BackendChoice::kAuto ? ": " + reason : "");
}

void Runner::choose() {
  if (!opening_.valid()) return use_cpu(cpu_reason_);
  try {
    backend_ = opening_.get();
    // The job may have proved larger than its first estimate.
    if (!backend_) backend_ = open_gpu(saved_seconds_);
  } catch (const Error& error) {
    if (options_.backend != BackendChoice::kAuto || error.fault() != Fault::kDevice) throw;
    return use_cpu(fmt::format("no GPU is usable ({})", error.what()));
  }
  if (!backend_) return use_cpu(cpu_reason_);
  info("training on {}{}", backend_->name(),
       options_.backend == BackendChoice::kAuto ? ": the job is large enough to repay it" : "");
}

void Runner::load(BoostingInput problem) {
  problem_ = std::move(problem);
  problem_.team = &team();
  loaded_ = false;
}

std::unique_ptr<Booster> Runner::start_on_backend(const TrainParams& params) {
  if (!loaded_) backend_->load(problem_.sets);
  loaded_ = true;
  return std::make_unique<Booster>(*backend_, params, problem_);
}

Backend& Runner::open() {
  if (!backend_) {
    choose();
    if (team().size() > 1) backend_ = cluster::join_team(std::move(backend_), team(), profile_);
  }
  return *backend_;
}

std::unique_ptr<Booster> Runner::start(const TrainParams& params) {
  open();
  // The other ranks would not start again with this one.
  if (team().size() > 1) return start_on_backend(params);
  try {
    return start_on_backend(params);
  } catch (const Error& error) {
    if (options_.backend != BackendChoice::kAuto || devices_.empty() || error.fault() != Fault::kDevice) throw;
    warn(Fault::kDevice, "{} cannot take the job: {}", backend_->name(), error.what());
  }
  use_cpu("the GPU cannot take the job");
  return start_on_backend(params);
}

}  // namespace trainer
