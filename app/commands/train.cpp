// trainer train: trains, judges the model, and writes it with its reports.
#include "app/progress.h"
#include "app/ranks.h"
#include "app/shared.h"
#include "app/verdict.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_train(const Arguments& arguments) {
  TrainOptions options;
  options.resume = arguments.has("--resume");
  options.profile = arguments.has("--profile");
  options.ranks = joined_ranks();
  ProgressDisplay display;
  if (!arguments.has("--quiet")) options.on_round = [&](const Progress& progress) { display.show(progress); };
  const std::optional<Report> report = train_model(config_from(arguments), options);
  if (!report) return 0;
  const int exit_code = announce_gates(*report);
  if (options.profile) print_result(profile_table(*report->training));
  return exit_code;
}

}  // namespace

Command train_command() {
  return {.name = "train",
          .summary = "Train a model, check its gates, and write it with its metrics",
          .flags = {operand("CONFIG", "The TOML file that describes the job"),
                    {.name = "--resume", .help = "Continue from MODEL.checkpoint, or start afresh if there is none"},
                    {.name = "--profile", .help = "Print the time, bytes moved and share of bandwidth of each stage"}},
          .reads_config = true,
          .computes = true,
          .run = run_train};
}

}  // namespace trainer
