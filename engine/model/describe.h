// A model for people to read.
#pragma once

#include <cstddef>
#include <string>

#include "engine/model/model.h"

namespace trainer {

// Such as "isotonic calibration, threshold 0.31".
std::string describe_decision(const Decision& decision);

// Seconds since 1970 as a date, with the time unless it is midnight.
std::string date_text(double instant);
// As a date if the feature is an instant, and otherwise with so many digits.
std::string value_text(const Feature& feature, double value, int digits);

// The task, the columns, the features by importance and the parameters.
std::string describe_model(const Model& model);

std::string tree_as_text(const Model& model, std::size_t tree_number);
std::string tree_as_graphviz(const Model& model, std::size_t tree_number);

}  // namespace trainer
