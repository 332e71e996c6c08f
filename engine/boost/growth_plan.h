// Turns the parameters into what a Grower takes: rules in the units of stored gradients.
#pragma once

#include "engine/boost/grower.h"
#include "engine/boost/params.h"
#include "engine/boost/scorer.h"
#include "engine/data/schema.h"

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
