// The host's part in cox and aft. Labels are times, negated where the event was not seen.
#pragma once

#include <span>
#include <vector>

#include "engine/objective/weights.h"

namespace trainer {

// As shaders/common/objectives/aft.h takes it. The time is not 0.
i64 aft_label(double time);

// Gives the training rows the labels of shaders/common/objectives/cox.h, and fills setup.period_events.
void plan_periods(const Weights& weights, Team& team, ScoringSetup& setup);

// From this member's sums of weighted risks [period][limb], which become the team's, to cumulative hazards [period].
void find_hazards(const ScoringSetup& setup, Team& team, std::span<u64> risks, std::span<Real> hazards);

// The base score beside any offsets. Cox's likelihood ignores it, so there it only centres them.
double survival_start(const ScoringPlan& plan, const ObjectiveConstants& constants, const Dataset& train,
                      const Weights& weights);

}  // namespace trainer
