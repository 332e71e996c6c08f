// What the keys of presets, bags, refits and derived features mean for the rest of a config.
#pragma once

#include <vector>

#include "engine/config/config.h"

namespace trainer {

// Gives the keys that the config leaves open those values of its preset that do not depend on the table.
void settle_preset(Config& config);

// Whether the config itself asks for features that are fitted to labels.
bool derives_features(const DataOptions& data);
// Whether training is more than one run on the table's own features.
bool is_ensemble(const Config& config);
// The keys that make it so, for the model's file and the checkpoint.
std::vector<Setting> ensemble_settings(const Config& config);

// Gives a config without ranges a narrow space to search, whose first trials are the members of the preset `best`.
void add_default_search(Config& config);

}  // namespace trainer
