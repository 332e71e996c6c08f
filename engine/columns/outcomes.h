// Columns that are more than a number a row: exposures, several labels, and the events that end a time.
#pragma once

#include <span>

#include "engine/columns/cells.h"
#include "engine/columns/schema.h"

namespace trainer {

// The role of Schema::init_score.
inline Role offset_role(const Schema& schema) {
  return schema.init_score_is_exposure ? Role::kExposure : Role::kInitScore;
}

// What each row adds to its raw score. A row of weight 0 needs no exposure above 0; `weights` may be empty.
void read_offsets(const ColumnBatch& batch, u32 column, Role role, std::span<const double> weights,
                  std::span<double> offsets);

// 1 or 0 for each row, from 1 and 0, true and false, or yes and no. NaN where the cell is missing.
void read_answers(const ColumnBatch& batch, u32 column, std::span<double> answers);

// The labels of Schema::more_labels and the first, in `columns`, as a Dataset holds them. A row that lacks one is a
// kData fault, unless it has weight 0 or `drops` is set; its first label is then NaN.
void read_labels(const ColumnBatch& batch, std::span<const u32> columns, const Schema& schema,
                 std::span<const double> weights, bool drops, std::span<double> first, std::span<double> more);

// Checks the `times` that were read from the label's column, and negates those whose event was not seen.
void censor_times(const ColumnBatch& batch, u32 label_column, u32 event_column, std::span<double> times);

}  // namespace trainer
