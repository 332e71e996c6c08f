// The fast path for numbers: -ddd.ddd of up to 15 characters, four cells at a time and with no branch on their shape.
#pragma once

#include <cstddef>

#include "engine/columns/batch.h"

namespace trainer {

inline constexpr std::size_t kRunCells = 64;

// Parses up to kRunCells cells from `first` on into `out`, and returns a bit for each that it left to the general
// parser. That gives the same values, and takes every cell where the processor lacks AVX2.
u64 parse_short_decimals(const ColumnCells& cells, std::size_t first, char mark, double* out);

}  // namespace trainer
