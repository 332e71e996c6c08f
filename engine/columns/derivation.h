// How a feature's value follows from the cells of its row. Training, prediction and the exports all go by this.
#pragma once

#include <string_view>

#include "engine/columns/part.h"
#include "engine/columns/schema.h"

namespace trainer {

// What the feature's column is read as.
CellType cell_type(const Feature& feature);

// NaN stays NaN.
double date_part_of(double instant, DatePart part);
std::string_view date_part_name(DatePart part);

}  // namespace trainer
