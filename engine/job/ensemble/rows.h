// Which of a job's rows train, which are held out, and which a refit takes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/config/config.h"
#include "engine/derive/pool.h"

namespace trainer {

struct FoldRows {
  std::vector<u32> training;
  std::vector<u32> held_out;
};

struct JobRows {
  PoolSet training;                 // the training table, less data.valid_fraction
  std::vector<PoolSet> validation;  // that share, and then the validation tables
  std::vector<PoolSet> tests;
  std::vector<PoolSet> refitted;  // the whole training table, and the validation tables

  std::vector<FoldRows> folds;  // of `training`; none if a validation set judges instead, or nothing does
  std::size_t watched = 0;      // the validation set that does
  PoolSet judged;               // that set, or the rows that some fold holds out; named as the reports name it
  std::vector<u32> judged_rows;
};

// `table` is the training table with any data.valid_fraction still in it, unless `others` has that set already. There
// are `fold_count` folds if that is not 0, and otherwise as many as the bags or the preset need.
JobRows divide_rows(const Config& config, const Schema& schema, const PoolSet& table, std::span<const PoolSet> others,
                    u32 fold_count = 0);

// The rows outside the commonest class, if the label has classes.
std::optional<std::size_t> count_rare_rows(const Schema& schema, const Dataset& data);

}  // namespace trainer
