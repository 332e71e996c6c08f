// The CPU backend's Shard: the grower's passes over rows, with the splits chosen elsewhere.
#pragma once

#include <memory>

#include "engine/backend/cpu/grow/arranged_bins.h"
#include "engine/backend/cpu/grow/tuning.h"
#include "engine/backend/cpu/rows.h"
#include "engine/backend/cpu/stage_clock.h"
#include "engine/grow/shard.h"

namespace trainer::cpu {

// The first three must outlive the shard, and the thread count must not change while it lives.
std::unique_ptr<Shard> make_shard(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                  const CpuTuning& tuning = {});

}  // namespace trainer::cpu
