// What the exporters do alike.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// A distinct name for each feature, made by `legalise`. Names that it leaves alone have first claim, and the
// others get a number where they must. Logs each change.
std::vector<std::string> export_names(const Schema& schema, const std::function<std::string(std::string)>& legalise);

// No other runtime turns dates into features, or derives any.
void warn_of_date_parts(const Schema& schema, std::string_view format);

// Whether all are numbers or all are booleans. pandas reads such a column as values, and would match none to text.
bool categories_are_values(const Feature& feature);

// Warns, once, of the features with a split that `is_lost`.
void warn_of_lost_splits(const Model& model, std::string_view reason, const std::function<bool(const Node&)>& is_lost);

// One tree that adds nothing for each class, where the model has none: some runtimes refuse an empty list.
std::vector<Tree> trees_or_stumps(const Model& model);

}  // namespace trainer
