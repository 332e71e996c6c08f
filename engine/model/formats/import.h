// Models of other programs. Any bytes give either a sound model or a kData fault that begins with `name`.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/model/model.h"

namespace trainer {

// LightGBM's text or XGBoost's JSON, told apart by how they start.
Model import_model(std::string_view bytes, const std::string& name);

// Gives the features, in order, the names of the columns that they are to be read from. Faults are kUsage.
void rename_features(Model& model, std::span<const std::string> names);

}  // namespace trainer
