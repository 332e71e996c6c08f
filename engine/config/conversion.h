// From LightGBM's, XGBoost's or CatBoost's parameters to a config that trains as they would.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/config/config.h"
#include "engine/config/parameter_file.h"

namespace trainer {

enum class Tool : std::uint8_t { kLightgbm, kXgboost, kCatboost };

struct Conversion {
  Config config;
  Tool tool = Tool::kLightgbm;
  std::vector<std::string> lost;      // a line for each thing that would have changed the model
  std::vector<std::string> needless;  // the names of those that would not
};

// The tool's defaults are set where they differ from ours. Without a `tool`, the names tell which it is.
Conversion convert_parameters(const ParameterFile& file, std::optional<Tool> tool);

// TOML, with what was left out in comments.
std::string write_conversion(const Conversion& conversion);

}  // namespace trainer
