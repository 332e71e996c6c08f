// k-fold cross-validation on a config's training data, which is read and binned once.
#pragma once

#include "engine/config/config.h"
#include "engine/objective/history.h"
#include "engine/report/folds.h"

namespace trainer {

// `on_round` is optional.
CrossValidation cross_validate(Config config, u32 fold_count, const ProgressCallback& on_round = {});

}  // namespace trainer
