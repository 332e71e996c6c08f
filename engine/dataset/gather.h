// Copies chosen rows, in any order, into new arrays.
#pragma once

#include <span>
#include <string>

#include "engine/dataset/named_set.h"

namespace trainer {

// The results have no groups and no row numbers. A dataset without a layout has no bins either.
Dataset gather_rows(const Dataset& data, std::span<const u32> rows, const std::string& scratch_folder);
NamedSet gather_rows(const NamedSet& table, std::span<const u32> rows, const std::string& scratch_folder);
// Each row has `width` of them.
SharedArray<double> gather_scores(const SharedArray<double>& scores, std::span<const u32> rows, std::size_t width);

}  // namespace trainer
