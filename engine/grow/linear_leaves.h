// The host's part in linear leaves: it chooses each leaf's terms, solves the normal equations that a Scorer has summed,
// in a fixed order, and tells the Scorer what the leaves add.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/grow/fitted_tree.h"
#include "engine/objective/scorer.h"

namespace trainer {

// For ScoringPlan::linear. A kUsage fault if the run cannot have linear leaves.
std::shared_ptr<const LinearSetup> plan_linear_leaves(const TrainParams& params, const ScoringPlan& scoring,
                                                      const Schema& schema, std::span<const Dataset> sets);

// Fills FittedTree::linear. The scorer must still hold the gradients that the round grew on, and its rows' leaves.
void fit_linear_leaves(Round& round, Scorer& scorer, const ScoringPlan& scoring, const Schema& schema, double lambda);

// For Scorer::add_linear_values. The opposite weight takes back exactly what they added.
std::vector<i64> linear_values(const Round& round, double weight, const ScoringPlan& scoring);

// Whether a tree that was read from a file has the linear leaves that this run could have given it.
bool has_linear_leaves_for(const FittedTree& tree, const ScoringPlan& scoring);

}  // namespace trainer
