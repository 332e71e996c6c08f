// The last step from an evaluator's numbers to a row's raw scores and contributions.
#pragma once

#include <span>

#include "engine/model/model.h"

namespace trainer {

// Adds each row's init_score to its scores, and mends the bias so that contributions still sum to them. `init_scores`
// and `contributions` may be empty.
void complete_scores(const Model& model, std::span<const double> init_scores, std::span<double> scores,
                     std::span<double> contributions);

}  // namespace trainer
