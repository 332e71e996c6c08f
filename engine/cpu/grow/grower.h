// The CPU backend's Grower.
#pragma once

#include <memory>
#include <vector>

#include "engine/cpu/grow/columns.h"
#include "engine/cpu/grow/panels.h"
#include "engine/cpu/grow/tuning.h"
#include "engine/cpu/rows.h"
#include "engine/cpu/stage_clock.h"

namespace trainer::cpu {

// The grower's copies of the bins, which serve every run on the same sets.
struct ArrangedBins {
  explicit ArrangedBins(const Rows& rows);

  std::vector<Columns> columns;  // by set
  Panels panels;                 // of the training set
};

// The first three must outlive the grower, and the thread count must not change while it lives.
std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const Tuning& tuning = {});

}  // namespace trainer::cpu
