// The constant that fits the training labels best, from which boosting starts.
#pragma once

#include <vector>

#include "engine/objective/weights.h"

namespace trainer {

// Raw scores [output]. Ranking and survival give 0.
std::vector<double> best_constants(const ScoringPlan& plan, const Dataset& train, const Weights& weights);

// The same beside the init_score column, for an objective with one score. `alone` is the best constant without it.
double best_constant_beside_offsets(const ScoringPlan& plan, const ObjectiveConstants& constants, const Dataset& train,
                                    const Weights& weights, double alone);

// The 1st, 50th and 99th percentile.
struct Spread {
  double low = 1;
  double median = 1;
  double high = 1;
};

// Of the values above 0, given one for each training row, or of a sample of them.
Spread spread_of(const Dataset& train, std::span<const double> values, Team& team);

// A weight below 2 as selection_weight reads it, with all the range that a sum over `row_count` rows leaves.
u32 percentile_weight(double weight, u64 row_count);

// The least value at which the weights up to and including it make up `share` (Q32) of them all.
// `weights` may be empty, and on some members `values` too.
double weighted_percentile(std::span<const double> values, std::span<const u32> weights, u32 share, Team& team);

}  // namespace trainer
