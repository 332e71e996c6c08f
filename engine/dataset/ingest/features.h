// Learns the types and bins of features from a sample of the training rows.
#pragma once

#include <vector>

#include "engine/columns/source.h"
#include "engine/dataset/load.h"

namespace trainer {

// How the sample's rows fall in one feature's bins, which decides how the feature is stored.
struct BinUsage {
  u32 default_bin = 0;    // the most frequent
  double busy_share = 0;  // of the rows, those outside it
};

// Sets schema.features from the columns that have no other role in `schema`.
std::vector<BinUsage> learn_features(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                     Schema& schema);

// For a model that is continued. Its trees hold values, not bins, so numeric features get their edges afresh.
// Categories keep their numbers, and new ones follow.
std::vector<BinUsage> relearn_features(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                       Schema& schema);

// Names, in one warning, the columns that no tree can split. The summaries must be complete.
void warn_of_constant_columns(const std::vector<Feature>& features);

}  // namespace trainer
