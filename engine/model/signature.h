// A model seen as a function from raw cells to numbers, as the library and the C and SQL exports offer it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// The columns that a prediction reads, each once: those of the features, and then the init_score.
std::vector<std::string> input_columns(const Schema& schema);

// The numbers that a prediction gives, named as `predict` names them: "prediction" or one for each class or label, then
// the quantiles, "decision", then "lower" and "upper". The decision is 1 for the positive class, and otherwise 0.
std::vector<std::string> result_names(const Model& model);

// `results` has a place for each of those names, and starts with the row's raw scores.
void finish_results(const Model& model, std::span<double> results);

}  // namespace trainer
