// From a RowReader to an Evaluator, at a cost that follows a sparse table's entries and not its width.
#pragma once

#include <optional>
#include <vector>

#include "engine/columns/row_reader.h"
#include "engine/model/sparse_features.h"
#include "engine/predict/evaluator.h"

namespace trainer {

// For RowRequest::sparse_features.
inline std::optional<std::vector<u32>> sparse_features_for(const Model& model, const Evaluator& evaluator) {
  return evaluator.takes_columns() ? std::optional(used_features(model)) : std::nullopt;
}

inline FeatureRows feature_rows(const RowBatch& batch) {
  return {batch.features, batch.row_count, batch.columns.empty() ? nullptr : batch.columns.data()};
}

}  // namespace trainer
