// Scores a table with a saved model.
#include "engine/base/parallel.h"
#include "engine/base/stopwatch.h"
#include "engine/job/choose_evaluator.h"
#include "engine/job/commands.h"
#include "engine/job/outcome.h"
#include "engine/job/outputs.h"
#include "engine/model/model_file.h"

namespace trainer {

PredictTimes predict_with_model(const std::string& model, const PredictRequest& request, const DeviceOptions& device) {
  set_thread_count(device.threads);
  Model loaded = load_model(model);
  if (request.threshold) set_threshold(loaded, *request.threshold);
  check_outputs({request.output}, {model}, request.table);
  const Stopwatch preparing;
  const std::unique_ptr<Evaluator> evaluator = choose_evaluator(loaded, request, device);
  const double prepare_seconds = preparing.seconds();
  PredictTimes times = predict_table(loaded, *evaluator, request);
  times.prepare_seconds = prepare_seconds;
  return times;
}

}  // namespace trainer
