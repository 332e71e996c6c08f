// The Scorer on threads and vector instructions.
#pragma once

#include <memory>

#include "engine/boost/scorer.h"
#include "engine/cpu/rows.h"

namespace trainer::cpu {

// Calls rows.prepare. `rows` must outlive the scorer.
std::unique_ptr<Scorer> make_scorer(Rows& rows, const ScoringPlan& plan);

}  // namespace trainer::cpu
