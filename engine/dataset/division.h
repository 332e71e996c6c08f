// How the training rows are divided among devices or ranks: in runs, in proportion to shares, with groups whole.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/base/division.h"
#include "engine/dataset/named_set.h"

namespace trainer {

// Where each part starts, and then the row count. Parts may be empty, but the first, whose holder leads, never is.
std::vector<std::size_t> cut_rows(const Dataset& data, std::span<const double> shares);

// The rows from one cut to another. They keep their numbers, and share the storage of `data`.
Dataset slice_rows(const Dataset& data, std::size_t first, std::size_t end);

// This member's rows of a set that every member has.
NamedSet own_rows(const Division& division, const NamedSet& whole);
// This member's rows of a set without bins that only the leader has. They always have file_rows.
NamedSet deal_rows(const Division& division, const NamedSet& whole);

}  // namespace trainer
