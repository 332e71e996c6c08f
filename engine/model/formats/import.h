// Models of other programs. Any bytes give either a sound model or a kData fault that begins with `name`.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/model/model.h"

namespace trainer {

// Any other file is refused by its first bytes.
std::string read_foreign_model(const std::string& path);

// LightGBM's text, XGBoost's JSON or UBJSON, or CatBoost's JSON, told apart by how they start. `category_columns`
// are the features of a LightGBM model that were pandas categories; if there are none, the file must tell.
Model import_model(std::string_view bytes, const std::string& name, std::span<const std::string> category_columns = {});

// Makes an imported model read cells as its library does. A model file of version 1 does not say how.
void read_cells_as_its_library(Model& model);

// Gives the features, in order, the names of the columns that they are to be read from. Faults are kUsage.
void rename_features(Model& model, std::span<const std::string> names);
// Likewise for the classes, in the order of their numbers.
void rename_classes(Model& model, std::span<const std::string> names);

}  // namespace trainer
