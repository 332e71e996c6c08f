// trainer tune: searches the [search] ranges, and writes the trials, the best config and its model.
#include "app/progress.h"
#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_tune(const Arguments& arguments) {
  TuneOptions options{.fold_count = static_cast<u32>(arguments.number("--folds", 0)),
                      .resume = arguments.has("--resume")};
  ProgressDisplay display;
  if (!arguments.has("--quiet")) options.on_round = [&](const Progress& progress) { display.show(progress); };
  print_result(search_json(tune_config(config_from(arguments), options)));
  return 0;
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "Search for good parameters, and write the trials, the best config and its model",
          .flags = {operand("CONFIG", "The TOML file that describes the job"),
                    {"--folds", Takes::kNumber, "N",
                     "Compare trials on this many folds; by default on the validation set, or on 5"},
                    {.name = "--resume", .help = "Continue from MODEL.search, or start afresh if there is none"}},
          .reads_config = true,
          .computes = true,
          .run = run_tune};
}

}  // namespace trainer
