// Counts the edges below each value: looks it up in an even grid over them, then searches the few edges in its slot.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "shaders/common/layout.h"

namespace trainer {

class BinFinder {
 public:
  // At most 65,535 edges, in ascending order. They may repeat, and be infinite.
  BinFinder(std::span<const double> edges, u32 missing_bin);

  // Returns how many of the values were missing.
  std::size_t find(std::span<const double> values, std::span<u16> bins) const;

 private:
  struct Grid {
    double start = 0;
    double scale = 1;
    double last_slot = 0;

    // Never falls as the value rises; NaN takes slot 0.
    [[nodiscard]] u32 slot_of(double value) const;
  };

  Grid grid_;
  std::vector<double> edges_;    // followed by infinities
  std::vector<u16> first_bins_;  // [slot]: the number of edges in lower slots
  u32 first_step_ = 0;           // of the binary search within a slot
  u32 missing_bin_;
};

}  // namespace trainer
