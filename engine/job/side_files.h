// LightGBM and XGBoost read weights, groups and offsets from files beside a table, such as train.txt.query.
#pragma once

#include "engine/columns/schema.h"
#include "engine/params/data_options.h"

namespace trainer {

// Warns of each such file, unless the schema has a column in its place.
void warn_of_side_files(const TableSpec& table, const Schema& schema);

}  // namespace trainer
