// Adds rows to a tile's counters: the grower's hottest loop. It is bound by stores, so vectors do not help.
#pragma once

#include <span>

#include "engine/backend/cpu/grow/panels.h"

namespace trainer::cpu {

// Rows, ascending, and their narrow values in the form of counters.
struct PackedRows {
  std::span<const u32> rows;
  const u64* values = nullptr;
};

// Rows of a tile that will be counted soon. Fetching them while others are counted keeps memory busy throughout.
struct Upcoming {
  const Panel* tile = nullptr;
  std::span<const u32> rows;
};

// Lanes outside the mask, which must not be 0, are skipped.
void count_rows(const Panel& tile, u32 lane_mask, PackedRows chunk, Upcoming upcoming, u64* counters);
// Lane i takes its codes from bytes[i] of the tile's rows, for at least one lane.
void count_gathered(const Panel& tile, std::span<const u8> bytes, PackedRows chunk, u64* counters);

}  // namespace trainer::cpu
