// Notices columns that arrive much emptier or stranger than they were in training.
#pragma once

#include <span>

#include "engine/columns/row_reader.h"
#include "engine/model/model.h"

namespace trainer {

// Warns of each column that the trees use whose share of missing or unseen values is far above training's.
void warn_of_drift(const Model& model, std::span<const FeatureCounts> counts, u64 row_count);

}  // namespace trainer
