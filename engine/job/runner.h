// Chooses a job's backend, opens it while the data is still being read, and starts runs on it.
#pragma once

#include <algorithm>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "engine/backend/cluster/ranks.h"
#include "engine/boost/booster.h"
#include "engine/compute/device.h"
#include "engine/config/config.h"
#include "engine/dataset/load.h"
#include "engine/job/job_size.h"

namespace trainer {

class Runner {
 public:
  // With backend = "vulkan" the devices start to open at once. `ranks` must outlive the runner.
  Runner(DeviceOptions options, bool profile, cluster::Ranks* ranks = nullptr);

  // Under "auto", starts to open a GPU if the job repays it. Call it again when the size is better known.
  void foresee(const JobSize& size);

  // The problem of the runs that follow. Boosters started earlier must be gone.
  void load(BoostingInput problem);
  // Only "auto" ever leaves a device for the CPU, and it says why. The last booster must be gone.
  std::unique_ptr<Booster> start(const TrainParams& params);

  // Chooses the backend, if no start has yet.
  Backend& open();

  [[nodiscard]] const BoostingInput& problem() const { return problem_; }
  [[nodiscard]] Team& team() const { return ranks_ != nullptr ? *ranks_ : Team::alone(); }
  // Of the training rows among the ranks.
  [[nodiscard]] Division division() const;
  // These three after the first start. The CPU counts as a device.
  [[nodiscard]] std::size_t device_count() const { return std::max<std::size_t>(devices_.size(), 1); }
  [[nodiscard]] const Backend& backend() const { return *backend_; }
  // Bytes per second; 0 on the CPU.
  [[nodiscard]] double measure_bandwidth() const { return devices_.empty() ? 0 : devices_.front().measure_bandwidth(); }

 private:
  void open_in_background();
  // Null if "auto" finds that compiling would take longer than the GPU saves.
  std::unique_ptr<Backend> open_gpu(double saved_seconds);
  void choose();
  void use_cpu(const std::string& reason);
  std::unique_ptr<Booster> start_on_backend(const TrainParams& params);

  DeviceOptions options_;
  bool profile_;
  cluster::Ranks* ranks_;
  double saved_seconds_ = 0;
  BoostingInput problem_;
  std::string cpu_reason_ = "the job is too small to repay starting a GPU";
  std::vector<compute::Device> devices_;  // these two belong to the opening thread until it has ended
  std::unique_ptr<Backend> backend_;
  bool loaded_ = false;
  std::future<std::unique_ptr<Backend>> opening_;  // last, so that its thread ends first
};

}  // namespace trainer
