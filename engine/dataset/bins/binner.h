// Reads the features of a source's rows and stores their bins. No more than a block of values exists at a time.
#pragma once

#include <functional>
#include <vector>

#include "engine/dataset/ingest/features.h"
#include "engine/dataset/load.h"

namespace trainer {

// The rows to bin, and what else to read from them in the same pass.
struct BinTask {
  ColumnSource& source;
  const RowList& rows;
  const LoadRequest& request;
  std::function<void(const Piece&)> also_read;
};

// `features` get their shares of missing and rare cells, and a missing bin if the sample had no missing cell but other
// rows do.
Dataset bin_training_rows(const BinTask& task, std::vector<Feature>& features, const std::vector<BinUsage>& usage);

// For a set that is evaluated beside `train`.
Dataset bin_other_rows(const BinTask& task, const std::vector<Feature>& features, const Dataset& train);

}  // namespace trainer
