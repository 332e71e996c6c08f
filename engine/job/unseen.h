// Notices columns that arrive much emptier or stranger than they were in training.
#pragma once

#include <cmath>
#include <vector>

#include "engine/columns/row_reader.h"
#include "engine/model/model.h"

namespace trainer {

// Watches the columns that the trees use. The model must outlive it.
class DriftWatch {
 public:
  explicit DriftWatch(const Model& model);

  void add(const FeatureRows& rows);
  // Warns of each column that lies mostly outside its training range, and of each whose share of missing or unseen
  // values is far above training's. `reader` has read the rows that were added.
  void warn_of(const RowReader& reader) const;

 private:
  struct Range {
    u32 feature = 0;
    double low = 0;
    double high = 0;

    // The range is that of the finite values.
    [[nodiscard]] bool excludes(double value) const { return (value < low || value > high) && std::isfinite(value); }
  };

  void check_imported(const RowReader& reader) const;

  const Model& model_;
  std::vector<u32> used_;  // features
  std::vector<Range> ranges_;
  std::vector<u64> outside_;  // by range
  u64 row_count_ = 0;
};

}  // namespace trainer
