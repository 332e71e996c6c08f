// Looks for a feature that alone gives the label away, which usually means it was made from the label.
#pragma once

#include "engine/columns/schema.h"
#include "engine/dataset/dataset.h"

namespace trainer {

void warn_of_leaks(const Schema& schema, const Dataset& train);

}  // namespace trainer
