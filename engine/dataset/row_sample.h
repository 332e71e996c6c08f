// Even samples of a binned table's rows, for statistics that need not see them all.
#pragma once

#include <span>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/dataset/dataset.h"

namespace trainer {

// The rows of `data` among at most `most` of a table with `total` rows, of which `data` may be one rank's part. They
// ascend, and are chosen by their numbers, so the parts' samples make up that of the whole.
std::vector<u32> sampled_rows(const Dataset& data, u64 total, u64 most);

// [feature][bin]
std::vector<std::vector<u32>> count_bins(const Schema& schema, const Dataset& data, std::span<const u32> rows);

// [row][feature], as a model takes them: for each cell, a value in the middle of its bin.
std::vector<double> typical_values(const Schema& schema, const Dataset& data, std::span<const u32> rows);

}  // namespace trainer
