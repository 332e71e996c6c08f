// Another tool's parameters, as its users keep them.
#pragma once

#include <string>
#include <string_view>

#include "engine/config/value.h"

namespace trainer {

struct ParameterFile {
  Value table;           // flat; a null is left out. Values of lines are arguments
  bool is_json = false;  // else `name = value` lines, as LightGBM's and XGBoost's command lines read
};

// Faults are kUsage and begin with `name`. XGBoost's save_config is taken too.
ParameterFile parse_parameters(std::string_view text, const std::string& name);

// Whether `text` is such a file and no config: JSON, or known parameters outside any section.
bool holds_foreign_parameters(std::string_view text);

}  // namespace trainer
