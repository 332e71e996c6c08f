// A model for people to read.
#pragma once

#include <cstddef>
#include <string>

#include "engine/model/model.h"

namespace trainer {

// The task, the columns, the features by importance and the parameters.
std::string describe_model(const Model& model);

std::string tree_as_text(const Model& model, std::size_t tree_number);
std::string tree_as_graphviz(const Model& model, std::size_t tree_number);

}  // namespace trainer
