// Orders a feature's categories as category_key does.
#pragma once

#include <span>
#include <vector>

#include "shaders/common/categorical.h"

namespace trainer::cpu {

// Fills `keys` with one key for each bin that may join a subset, the bin in its low 16 bits, and returns their
// max_subset_length. That many at each end are in order; those between may be dropped.
u32 order_categories(const GrowthRules& rules, const TreeRules& tree, std::span<const Cell> bins,
                     std::vector<u64>& keys);

}  // namespace trainer::cpu
