// The Scorer on threads and vector instructions.
#pragma once

#include <memory>

#include "engine/backend/cpu/rows.h"
#include "engine/backend/cpu/stage_clock.h"
#include "engine/objective/scorer.h"

namespace trainer::cpu {

// Calls rows.prepare. The first two must outlive the scorer.
std::unique_ptr<Scorer> make_scorer(Rows& rows, StageClock& clock, const ScoringPlan& plan);

}  // namespace trainer::cpu
