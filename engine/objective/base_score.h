// The constant that fits the training labels best, from which boosting starts.
#pragma once

#include <vector>

#include "engine/objective/weights.h"

namespace trainer {

// Raw scores [tree]. Ranking has none, and gives 0.
std::vector<double> best_constants(const ScoringPlan& plan, const Dataset& train, const Weights& weights);

// The least value at which the weights up to and including it make up `share` (Q32) of them all.
// `weights` may be empty, and on some members `values` too.
double weighted_percentile(std::span<const double> values, std::span<const u32> weights, u32 share, Team& team);

}  // namespace trainer
