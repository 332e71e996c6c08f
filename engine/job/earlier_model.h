// train.input_model: a model whose trees a new run starts from.
#pragma once

#include <string>
#include <vector>

#include "engine/dataset/dataset.h"
#include "engine/model/model.h"
#include "engine/params/train_params.h"

namespace trainer {

// Loads params.input_model, and refuses it unless these parameters can add trees to it. Where they name no objective,
// they get the model's.
Model load_earlier_model(TrainParams& params);

// Raw scores [row][class] of rows that were binned under the model's schema.
std::vector<double> score_binned_rows(const Model& model, const Dataset& data);

}  // namespace trainer
