// A first config for a table, with comments that say what was seen and what to consider.
#pragma once

#include <string>

#include "engine/dataset/survey.h"

namespace trainer {

struct DraftRequest {
  std::string path;  // as the config should spell it
  // Columns; all but the label are optional.
  std::string label;
  std::string weight;
  std::string group;
  std::string time;
  std::string dialect;  // TOML lines for [data], on how the file is read
};

std::string draft_config(const Survey& survey, const DraftRequest& request);

}  // namespace trainer
