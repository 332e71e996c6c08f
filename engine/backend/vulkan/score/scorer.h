// The Scorer on shaders.
#pragma once

#include <memory>

#include "engine/backend/vulkan/rows.h"
#include "engine/objective/scorer.h"

namespace trainer::vulkan {

// Calls rows.prepare. `rows` must outlive the scorer.
std::unique_ptr<Scorer> make_scorer(Rows& rows, const ScoringPlan& plan);

}  // namespace trainer::vulkan
