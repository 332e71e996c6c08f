// The CPU backend's copies of the bins, which serve every run on the same sets.
#pragma once

#include <vector>

#include "engine/cpu/grow/columns.h"
#include "engine/cpu/grow/panels.h"
#include "engine/cpu/rows.h"

namespace trainer::cpu {

struct ArrangedBins {
  explicit ArrangedBins(const Rows& rows) : panels(rows.sets.front().data) {
    for (const SetRows& set : rows.sets) columns.emplace_back(set.data);
  }

  std::vector<Columns> columns;  // by set
  Panels panels;                 // of the training set
};

}  // namespace trainer::cpu
