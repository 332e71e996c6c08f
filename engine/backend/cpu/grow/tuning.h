// How the grower divides its work. No value here changes a tree; tests use extreme ones to reach every path.
#pragma once

#include <cstddef>

#include "engine/backend/cpu/grow/kernels.h"
#include "engine/backend/cpu/grow/tile_kernels.h"
#include "engine/base/parallel.h"

namespace trainer::cpu {

// Costs are counted in additions of one row to one lane, of about half a nanosecond each.
struct CpuTuning {
  const Kernels* kernels = &grow_kernels();
  const TileKernels* tiles = &tile_kernels();
  // Less work than this is not worth handing to another thread.
  double least_task_cost = 12000;
  std::size_t least_block_rows = 2048;
  // A node's histogram is kept for subtraction if its rows cost this much for each byte of it.
  double kept_cost_per_byte = 0.1;
  // Past this, only ever larger nodes keep their histograms.
  std::size_t histogram_budget_bytes = std::size_t{1} << 30;
  bool always_sums_columns = false;
  // Whether all work stays on the calling thread.
  bool is_solitary = false;

  [[nodiscard]] std::size_t threads() const { return is_solitary ? 1 : thread_count(); }
};

}  // namespace trainer::cpu
