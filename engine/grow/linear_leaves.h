// Linear leaves, fitted on the host for every backend. Their normal equations are summed as integers, so neither
// threads nor ranks change them, and solved in a fixed order.
#pragma once

#include <span>
#include <vector>

#include "engine/grow/fitted_tree.h"
#include "engine/objective/scorer.h"

namespace trainer {

// A kUsage fault if the run cannot have them.
void check_linear_leaves(const TrainParams& params, const ScoringPlan& scoring, const Schema& schema,
                         std::span<const Dataset> sets);

// For `tree`, which has its constant outputs with no learning rate. `gradients` are those that it grew on, by row.
std::vector<LinearLeaf> fit_linear_leaves(const Tree& tree, std::span<const GradientPair> gradients,
                                          const Dataset& train, const Schema& schema, const TrainParams& params,
                                          const ScoringPlan& scoring);

// Takes what `before` gave each row out of its score, unless that is null, and puts in what `after` gives.
void exchange_values(const Tree* before, const Tree& after, const Dataset& data, i32 score_exponent,
                     std::span<i64> scores);

}  // namespace trainer
