// trainer train: trains, judges the model, and writes it with its reports.
#include <algorithm>

#include "app/progress.h"
#include "app/ranks.h"
#include "app/shared.h"
#include "app/verdict.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/config/value.h"
#include "engine/config/words.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

// With --label the operand is a table, and the job is the one that init would draft for it.
Config job_from(Arguments arguments) {
  for (const auto& [flag, key] : {std::pair{"--test", "data.test"},
                                  {"--preset", "train.preset"},
                                  {"--weight", "data.weight"},
                                  {"--group", "data.group"},
                                  {"--time", "data.time"}}) {
    if (arguments.has(flag))
      arguments.values["--set"].push_back(fmt::format("{}={}", key, to_toml(text_value(arguments.text(flag)))));
  }
  const std::string path = arguments.text("CONFIG");
  if (!arguments.has("--label")) return config_from(arguments);

  const DraftRequest request{.table = {.paths = {path}},
                             .label = label_from(arguments),
                             .weight = arguments.text("--weight"),
                             .group = arguments.text("--group"),
                             .time = arguments.text("--time"),
                             .dialect = "",
                             .preset = arguments.text("--preset", "good"),
                             .is_unseen = true};
  if (is_stream_path(path)) {
    fail(Fault::kUsage,
         "--label reads the table twice, and a pipe can be read only once; save it to a file, or name it in a config");
  }
  Overrides dialect;
  std::ranges::copy_if(arguments.list("--set"), std::back_inserter(dialect.set), [](const std::string& assignment) {
    return has_word(kDialectKeys, assignment.substr(0, assignment.find('=')));
  });
  device_options_from(arguments);
  return config_from_draft(draft_config_for(request.table, read_config("", dialect).data.read, request), arguments);
}

int run_train(const Arguments& arguments) {
  TrainOptions options;
  options.resume = arguments.has("--resume");
  options.profile = arguments.has("--profile");
  options.ranks = joined_ranks();
  ProgressDisplay display;
  if (!arguments.has("--quiet")) options.on_round = [&](const Progress& progress) { display.show(progress); };
  const std::optional<Report> report = train_model(job_from(arguments), options);
  if (!report) return 0;
  const int exit_code = announce_gates(*report);
  if (options.profile) print_result(profile_table(*report->training));
  return exit_code;
}

}  // namespace

Command train_command() {
  return {.name = "train",
          .summary = "Train a model, check its gates, and write it with its metrics",
          .flags = {operand("CONFIG", "The TOML file that describes the job; with --label, the training table"),
                    {"--label", Takes::kText, "COL", "The column to predict. All else is found or chosen"},
                    preset_flag("Choose the features and parameters; with --label the default is good"),
                    {"--test", Takes::kFile, "FILE", "A table to measure the saved model on"},
                    {"--weight", Takes::kText, "COL", "A column of row weights"},
                    {"--group", Takes::kText, "COL", "A column of query ids, for ranking"},
                    {"--time", Takes::kText, "COL", "A column by which the newest rows are held out"},
                    {.name = "--resume", .help = "Continue from MODEL.checkpoint, or start afresh if there is none"},
                    {.name = "--profile", .help = "Print the time, bytes moved and share of bandwidth of each stage"}},
          .reads_config = true,
          .computes = true,
          .run = run_train};
}

}  // namespace trainer
