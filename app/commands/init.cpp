// trainer init: drafts a config that fits a table.
#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/config/conversion.h"
#include "engine/config/faults.h"
#include "engine/config/words.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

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

int run_conversion(const Arguments& arguments) {
  const std::string path = arguments.text("--from");
  const std::string name = arguments.text("--tool");
  std::optional<Tool> tool;
  if (!name.empty()) tool = name == "lightgbm" ? Tool::kLightgbm : name == "xgboost" ? Tool::kXgboost : Tool::kCatboost;
  Conversion conversion = convert_parameters(parse_parameters(read_config_text(path), path), tool);
  if (const TableSpec table = table_from(arguments); !table.empty())
    set_key(conversion.config, "data.train", table_toml(table));
  for (const auto& [flag, key] :
       {std::pair{"--label", "label"}, {"--weight", "weight"}, {"--group", "group"}, {"--time", "time"}}) {
    if (!arguments.has(flag)) continue;
    set_key(conversion.config, fmt::format("data.{}", key),
            to_toml(text_value(key == std::string_view("label") ? label_from(arguments) : arguments.text(flag))));
  }
  if (arguments.has("--preset")) set_key(conversion.config, "train.preset", arguments.text("--preset"));
  for (const std::string& assignment : arguments.list("--set")) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) fail(Fault::kUsage, "--set {} has no value; write section.key=value", assignment);
    set_key(conversion.config, assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  Faults faults;
  for (const std::string& line : conversion.lost) faults.attempt([&] { warn(Fault::kUsage, "{}", line); });
  faults.throw_if_any();
  print_result(write_conversion(conversion));
  return 0;
}

int run_init(const Arguments& arguments) {
  if (arguments.has("--from")) return run_conversion(arguments);
  for (const char* needed : {"DATA", "--label"}) {
    if (arguments.has(needed) || (needed[0] == 'D' && arguments.has("--query"))) continue;
    fail(Fault::kUsage, "{} is missing; use trainer init DATA --label COL, or trainer init --from FILE", needed);
  }
  if (arguments.has("--tool")) warn(Fault::kUsage, "--tool has no effect; it needs --from");
  const Config config = config_from(arguments);
  const TableSpec table = table_from(arguments);
  const DraftRequest request{table,
                             label_from(arguments),
                             arguments.text("--weight"),
                             arguments.text("--group"),
                             arguments.text("--time"),
                             dialect_lines(config),
                             arguments.text("--preset")};
  print_result(draft_config_for(table, config.data.read, request));
  return 0;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Print a commented config that fits a table, or that stands for another tool's parameters",
          .flags = {{.name = "DATA", .takes = Takes::kFiles, .help = "The training table"},
                    {"--label", Takes::kText, "COL", "The column to predict"},
                    {"--from", Takes::kFile, "FILE",
                     "A LightGBM train.conf, or LightGBM's, XGBoost's or CatBoost's parameters as JSON"},
                    {.name = "--tool",
                     .takes = Takes::kText,
                     .value_name = "NAME",
                     .help = "Whose parameters they are, where their names do not tell",
                     .choices = {"lightgbm", "xgboost", "catboost"}},
                    preset_flag("Leave the features and parameters to a preset"),
                    {"--weight", Takes::kText, "COL", "A column of row weights"},
                    {"--group", Takes::kText, "COL", "A column of query ids, for ranking"},
                    {"--time", Takes::kText, "COL", "A column that makes the validation split chronological"},
                    {"--set", Takes::kRepeated, "data.KEY=VALUE", "Say how the file is written, as in data.decimal=,"}},
          .run = run_init};
}

}  // namespace trainer
