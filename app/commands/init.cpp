// trainer init: drafts a config that fits a table.
#include "app/shared.h"
#include "engine/config/draft.h"

namespace trainer {
namespace {

int run_init(const Arguments& arguments) {
  const DraftRequest request{arguments.text("DATA"), arguments.text("--label"), arguments.text("--weight"),
                             arguments.text("--group"), arguments.text("--time")};
  print_result(draft_config(survey_table({request.path}, {}), request));
  return 0;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Look at a table and print a commented config that fits it",
          .flags = {operand("DATA", "The training table"),
                    {.name = "--label",
                     .takes = Takes::kText,
                     .value_name = "COL",
                     .help = "The column to predict",
                     .required = true},
                    {"--weight", Takes::kText, "COL", "A column of row weights"},
                    {"--group", Takes::kText, "COL", "A column of query ids, for ranking"},
                    {"--time", Takes::kText, "COL", "A column that makes the validation split chronological"}},
          .run = run_init};
}

}  // namespace trainer
