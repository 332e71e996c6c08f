// Drafts a config that fits a table.
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/job/commands.h"
#include "engine/read/table.h"

namespace trainer {

std::string draft_config_for(const TableSpec& table, const ReadOptions& read, const DraftRequest& request) {
  for (const std::string& path : table.paths) {
    if (is_utf8(path) || files_behind({.paths = {path}}) == files_behind({.paths = {path_as_text(path)}})) continue;
    fail(Fault::kUsage, "{} is not UTF-8, so a config cannot tell it from names like it; rename it", in_quotes(path));
  }
  if (!request.is_unseen) return draft_config(survey_table(open_table(table, read)), request);
  // The job of an unseen draft reads the table again, and says then how it is written.
  const bool was_quiet = set_quiet(true);
  const auto survey = survey_table(open_table(table, read));
  set_quiet(was_quiet);
  return draft_config(survey, request);
}

}  // namespace trainer
