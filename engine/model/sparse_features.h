// Which of a sparse table's many features a model needs, and where other programs look for them.
#pragma once

#include "engine/model/model.h"

namespace trainer {

// Those that must be read to score a row, ascending.
std::vector<u32> used_features(const Model& model);

// With a feature at each place of schema.index_range, for programs that bind by place.
Model with_every_index(Model model);

}  // namespace trainer
