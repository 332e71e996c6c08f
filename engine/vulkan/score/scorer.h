// The Scorer on shaders.
#pragma once

#include <memory>

#include "engine/boost/scorer.h"
#include "engine/vulkan/rows.h"

namespace trainer::vulkan {

// Calls rows.prepare. `rows` must outlive the scorer.
std::unique_ptr<Scorer> make_scorer(Rows& rows, const ScoringPlan& plan);

}  // namespace trainer::vulkan
