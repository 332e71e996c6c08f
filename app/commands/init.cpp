// trainer init: drafts a config that fits a table.
#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/config/words.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

constexpr std::string_view kDialectKeys =
    "data.format data.delimiter data.decimal data.header data.skip_lines data.encoding data.missing data.date_format";

// What --set said about reading the file, as lines for the draft.
std::string dialect_lines(const Config& config) {
  for (const auto& [key, origin] : config.origins) {
    if (has_word(kDialectKeys, key)) continue;
    fail(Fault::kUsage, "--set {} does not apply to init, which takes {}", key,
         join_words(split(kDialectKeys, ' '), "and"));
  }
  const std::string section = write_config(config, "");
  return section.substr(section.find('\n') + 1);
}

int run_init(const Arguments& arguments) {
  const Config config = config_from(arguments);
  const DraftRequest request{arguments.text("DATA"),    arguments.text("--label"), arguments.text("--weight"),
                             arguments.text("--group"), arguments.text("--time"),  dialect_lines(config)};
  print_result(draft_config_for({.paths = {request.path}}, config.data.read, request));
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
                    {"--time", Takes::kText, "COL", "A column that makes the validation split chronological"},
                    {"--set", Takes::kRepeated, "data.KEY=VALUE", "Say how the file is written, as in data.decimal=,"}},
          .run = run_init};
}

}  // namespace trainer
