// Turns the parameters into what a Grower takes: rules in the units of stored gradients.
#pragma once

#include "engine/columns/schema.h"
#include "engine/grow/grower.h"
#include "engine/objective/scorer.h"
#include "engine/params/train_params.h"

namespace trainer {

// The penalties and limits on a leaf, in the units of stored gradients and hessians.
struct LeafRules {
  double lambda_l1 = 0;
  double lambda_l2 = 0;
  double cat_l2 = 0;
  double min_hessian = 0;
  double max_output = 0;  // infinite: no cap
  double path_smooth = 0;
};

LeafRules leaf_rules(const TrainParams& params, const ScoringPlan& scoring);

GrowthPlan plan_growth(const TrainParams& params, const ScoringPlan& scoring, const Schema& schema, u64 row_count);

}  // namespace trainer
