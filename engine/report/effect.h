// Partial dependence: how a model's raw scores move with one feature.
#pragma once

#include <vector>

#include "engine/model/model.h"

namespace trainer {

// [value][class]: the mean raw score with `feature` set to each value, less the mean raw score. It needs no data:
// at splits on other features, both children count by their shares of the training rows.
std::vector<std::vector<double>> feature_effects(const Model& model, u32 feature, const std::vector<double>& values);

}  // namespace trainer
