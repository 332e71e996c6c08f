// How the host sets an objective up.
#pragma once

#include "engine/objective/scorer.h"
#include "engine/params/train_params.h"

namespace trainer {

// What a row's gradient depends on: its own score, its scores for every class, the pairs it forms in its query,
// sums over its query, or sums over the rows at risk.
enum class Shape : u8 { kPointwise, kSoftmax, kPairs, kLists, kRisks };

struct ObjectiveConstants {
  double first = 0;  // these two reach the gradient as ObjectiveRules
  double second = 0;
  double percentile = 0;      // if not 0, the base score and the leaves take this percentile
  double variance_power = 0;  // under a log link, the variance is the mean to this power
  LogLink log_link{};         // less its event
};

struct Recipe {
  Objective objective;
  Shape shape = Shape::kPointwise;
  ObjectiveConstants (*tune)(const TrainParams&) = [](const TrainParams&) { return ObjectiveConstants{}; };
  // A row's usual hessian, if it depends on the labels' unit. `size` is its label's distance from the start, or with
  // a link from the nearer end of the labels' range.
  double (*usual_hessian)(const ObjectiveConstants&, double size) = nullptr;
  double prior_events = 0;  // if some labels are 0, every leaf's hessian gains this many light rows'
  bool constant_hessian = false;
  bool robust = false;    // outlying labels barely move the model, so they must not set its start or its step
  bool relative = false;  // percentiles weigh a row by 1 / max(1, |label|)
};

// The objective's place in shaders/common/objectives/list.h.
u32 objective_code(const Objective& objective);
const Recipe& recipe_of(const Objective& objective);

}  // namespace trainer
