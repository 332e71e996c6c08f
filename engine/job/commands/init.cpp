// Drafts a config that fits a table.
#include "engine/job/commands.h"
#include "engine/read/table.h"

namespace trainer {

std::string draft_config_for(const TableSpec& table, const ReadOptions& read, const DraftRequest& request) {
  return draft_config(survey_table(open_table(table, read)), request);
}

}  // namespace trainer
