// What no single key can show: combinations that cannot work, and settings that would have no effect.
#pragma once

#include "engine/config/config.h"

namespace trainer {

// Refuses an unknown metric and suggests the nearest. `place` is where the user wrote it.
void check_metric_name(const std::string& name, const std::string& place);

// Turns LightGBM's older boosting = "goss" into data_sample_strategy.
void settle_boosting(Config& config);

// Also gives the objective and the boosting type their canonical names.
void check_config(Config& config);

}  // namespace trainer
