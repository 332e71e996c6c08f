// The CPU backend's copies of the bins, which serve every run on the same sets.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/columns.h"
#include "engine/backend/cpu/grow/panels.h"

namespace trainer::cpu {

struct ArrangedBins {
  explicit ArrangedBins(std::span<const Dataset> sets)
      : columns(sets.begin(), sets.end()),
        tile_panels(sets.front(), PanelForm::kTiles),
        column_panels(sets.front(), PanelForm::kColumns) {}

  std::vector<Columns> columns;  // by set
  Panels tile_panels;            // of the training set
  Panels column_panels;          // likewise; these read `columns`
};

// Gives sibling backends that load the same bins one arrangement of them, which lasts while any of them holds it.
class BinShelf {
 public:
  // Any thread may call it.
  std::shared_ptr<const ArrangedBins> arrange(std::span<const Dataset> sets);

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_of(std::span<const Dataset> sets);

  std::mutex mutex_;
  std::vector<std::weak_ptr<Entry>> entries_;
};

}  // namespace trainer::cpu
