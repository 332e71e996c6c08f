// Looks for a feature that alone gives the label away, which usually means it was made from the label.
#pragma once

#include "engine/data/dataset.h"
#include "engine/data/schema.h"

namespace trainer {

void warn_of_leaks(const Schema& schema, const Dataset& train);

}  // namespace trainer
