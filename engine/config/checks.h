// What no single key can show: combinations that cannot work, and settings that would have no effect.
#pragma once

#include "engine/config/config.h"
#include "engine/config/faults.h"

namespace trainer {

// Refuses an unknown metric and suggests the nearest. `place` is where the user wrote it.
void check_metric_name(const std::string& name, const std::string& place);

// Turns LightGBM's older boosting = "goss" into data_sample_strategy.
void settle_boosting(Config& config);

// Also gives the objective and the boosting type their canonical names. If `faults` has any already, nothing is said to
// have no effect, as what it needs may be among them.
void check_config(Config& config, Faults& faults);
// The same, but it throws them.
void check_config(Config& config);

// XGBoost fills max_depth, and LightGBM stops at num_leaves. Says so if the default num_leaves would cut trees short.
void explain_leaf_cap(const Config& config, bool has_xgboost_names, Faults& faults);

}  // namespace trainer
