// The CPU backend's Grower.
#pragma once

#include <memory>

#include "engine/backend/cpu/grow/arranged_bins.h"
#include "engine/backend/cpu/grow/tuning.h"
#include "engine/backend/cpu/rows.h"
#include "engine/backend/cpu/stage_clock.h"

namespace trainer::cpu {

// The first three must outlive the grower, and the thread count must not change while it lives.
std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const CpuTuning& tuning = {});

}  // namespace trainer::cpu
