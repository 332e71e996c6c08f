#include "engine/job/choose_evaluator.h"

#include <filesystem>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/job/open_devices.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

// Starting the driver and uploading the model.
constexpr double kPredictorStartSeconds = 1;
// One thread's time for one row and leaf, with AVX2 and trees of depth 8.
constexpr double kScoreSeconds = 5e-12;
constexpr double kExplainSeconds = 3e-9;
// Of a number written as text, with its delimiter.
constexpr double kCellBytes = 8;

// A pipe counts as empty.
double guess_row_count(const Model& model, const TableSpec& table) {
  double bytes = 0;
  for (const std::string& path : files_behind(table)) {
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(path, unknown);
    if (!unknown) bytes += static_cast<double>(size);
  }
  return bytes / (kCellBytes * static_cast<double>(model.schema.features.size()));
}

double seconds_saved_by_gpu(const Model& model, const PredictRequest& request) {
  double leaf_count = 0;
  for (const Tree& tree : model.trees) leaf_count += static_cast<double>(tree.leaves.size());
  const double row_seconds = leaf_count * (request.columns.explains() ? kExplainSeconds : kScoreSeconds);
  return guess_row_count(model, request.table) * row_seconds / thread_count() - kPredictorStartSeconds;
}

std::unique_ptr<Evaluator> prepared(std::unique_ptr<Evaluator> evaluator, const PredictRequest& request) {
  if (request.columns.explains()) evaluator->explain({}, {});
  return evaluator;
}

std::unique_ptr<Evaluator> open_device(const Model& model, const PredictRequest& request,
                                       const DeviceOptions& options) {
  const compute::Device device = open_devices(list_candidates(options, 0), options, false).front();
  std::unique_ptr<Evaluator> evaluator = prepared(make_vulkan_evaluator(device, model), request);
  info("predicting on {} (vulkan)", device.info().name);
  return evaluator;
}

}  // namespace

std::unique_ptr<Evaluator> choose_evaluator(const Model& model, const PredictRequest& request,
                                            const DeviceOptions& options) {
  if (options.backend != BackendChoice::kCpu && options.index.size() > 1) {
    warn(Fault::kUsage, "predict uses one device, so of those given it takes {}", options.index.front());
  }
  if (model.has_linear_leaves()) {
    if (options.backend == BackendChoice::kVulkan) info("predicting on the CPU, since the model has linear leaves");
    return prepared(make_cpu_evaluator(model), request);
  }
  if (options.backend == BackendChoice::kVulkan) return open_device(model, request, options);
  const double saved_seconds = options.backend == BackendChoice::kAuto ? seconds_saved_by_gpu(model, request) : 0;
  if (saved_seconds > 0 && compute::gpu_may_be_present()) {
    try {
      if (saved_seconds > compile_seconds(list_candidates(options, 0))) return open_device(model, request, options);
    } catch (const Error& error) {
      if (error.fault() != Fault::kDevice) throw;
      info("predicting on the CPU: no GPU can take the job ({})", error.what());
    }
  }
  return prepared(make_cpu_evaluator(model), request);
}

}  // namespace trainer
