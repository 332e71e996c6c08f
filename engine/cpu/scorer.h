// The Scorer on threads and vector instructions.
#pragma once

#include <memory>

#include "engine/boost/scorer.h"
#include "engine/cpu/rows.h"
#include "engine/cpu/stage_clock.h"

namespace trainer::cpu {

// Calls rows.prepare. The first two must outlive the scorer.
std::unique_ptr<Scorer> make_scorer(Rows& rows, StageClock& clock, const ScoringPlan& plan);

}  // namespace trainer::cpu
