// k-fold cross-validation on a config's training data, which is read and binned once.
#pragma once

#include "engine/config/config.h"
#include "engine/report/folds.h"

namespace trainer {

CrossValidation cross_validate(Config config, u32 fold_count);

}  // namespace trainer
