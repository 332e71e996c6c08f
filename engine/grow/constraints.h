// Binds monotone and interaction constraints, given by name or position, to the schema's features.
#pragma once

#include <vector>

#include "engine/columns/schema.h"
#include "engine/params/train_params.h"
#include "shaders/common/rules.h"

namespace trainer {

// By feature. A constraint that fits no feature is a kUsage fault.
std::vector<FeatureRules> feature_rules(const TrainParams& params, const Schema& schema);

}  // namespace trainer
