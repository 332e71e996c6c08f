// A first config for a table, with comments that say what was seen and what to consider.
#pragma once

#include <string>

#include "engine/config/config.h"
#include "engine/dataset/survey.h"
#include "engine/params/data_options.h"

namespace trainer {

struct DraftRequest {
  TableSpec table;
  // Columns; all but the label are optional.
  std::string label;
  std::string weight;
  std::string group;
  std::string time;
  std::string dialect;  // TOML lines for [data], on how the file is read
  std::string preset = {};
  // Nobody will read the draft, so it settles nothing that training would warn of as a misreading.
  bool is_unseen = false;
};

// TOML holds only UTF-8, so a name in another encoding becomes a glob.
std::string path_as_text(const std::string& path);
// As the value of data.train.
std::string table_toml(const TableSpec& table);

std::string draft_config(const Survey& survey, DraftRequest request);

// The job of a draft. What the overrides say of a column or of the objective wins over what the draft guessed.
Config config_of_draft(const std::string& draft, Overrides overrides);

}  // namespace trainer
