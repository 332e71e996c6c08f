// The CPU backend's copies of the bins, which serve every run on the same sets.
#pragma once

#include <vector>

#include "engine/backend/cpu/grow/columns.h"
#include "engine/backend/cpu/grow/panels.h"
#include "engine/backend/cpu/rows.h"

namespace trainer::cpu {

struct ArrangedBins {
  explicit ArrangedBins(const Rows& rows)
      : tile_panels(rows.sets.front().data, PanelForm::kTiles),
        column_panels(rows.sets.front().data, PanelForm::kColumns) {
    for (const SetRows& set : rows.sets) columns.emplace_back(set.data);
  }

  std::vector<Columns> columns;  // by set
  Panels tile_panels;            // of the training set
  Panels column_panels;          // likewise; these read `columns`
};

}  // namespace trainer::cpu
