// Rows of totals, which spreadsheets and reports put among the data and which would train as huge labels.
#pragma once

#include <span>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

struct Totals {
  std::vector<u32> rows;  // ascending
  bool certain = false;   // too many labels add up to them for chance
};

// One row whose label is the sum of all others, or those that end each block of rows with its sum. NaN is passed over.
Totals find_totals(std::span<const double> labels);

}  // namespace trainer
