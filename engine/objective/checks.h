// What plan_scoring refuses, before it computes anything.
#pragma once

#include "engine/objective/scorer.h"

namespace trainer {

// Faults are kUsage for parameters and kData for labels and init scores.
void check_scoring(const TrainParams& params, const ScoringRequest& request, const Objective& objective,
                   std::span<const Metric> metrics);

// Such as "the set valid".
std::string set_name(const ScoringRequest& request, std::size_t set);

}  // namespace trainer
