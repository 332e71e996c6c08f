// LightGBM's Python package turns each pandas category column into codes, and ends the model's file with the names of
// each: one list a column, in the columns' order. It does not say which columns. They need not be the categorical
// features: an ordered column is numeric, and a categorical feature may have been whole numbers all along.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/schema.h"

namespace trainer::lightgbm {

using CategoryNames = std::vector<std::string>;

// By feature, the names of its codes; empty if its cells are the codes. `infos` are the file's feature_infos, and
// `columns` the features that the user says were category columns. A file that leaves it open is a kData fault.
std::vector<CategoryNames> find_pandas_categories(std::string_view lists, const Schema& schema,
                                                  std::span<const std::string_view> infos,
                                                  std::span<const std::string> columns);

}  // namespace trainer::lightgbm
