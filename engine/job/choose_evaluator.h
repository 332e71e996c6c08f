// Decides where a prediction runs.
#pragma once

#include <memory>

#include "engine/config/config.h"
#include "engine/job/predict_table.h"

namespace trainer {

// Ready for the request. "auto" takes a GPU if the files are large enough to repay its start, and logs that choice.
std::unique_ptr<Evaluator> choose_evaluator(const Model& model, const PredictRequest& request,
                                            const DeviceOptions& options);

}  // namespace trainer
