// trainer cv: cross-validates a config, and writes the out-of-fold predictions if asked.
#include "app/progress.h"
#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_cv(const Arguments& arguments) {
  constexpr int kDefaultFolds = 5;
  Config config = config_from(arguments);
  std::string& path = config.output.predictions;
  path = arguments.text("--output", path);
  if (path == "-") fail(Fault::kUsage, "cv prints its metrics on standard output; name a file for the predictions");
  ProgressDisplay display;
  ProgressCallback on_round;
  if (!arguments.has("--quiet")) on_round = [&](const Progress& progress) { display.show(progress); };
  print_result(
      cross_validation_json(cross_validate_config(config, arguments.number("--folds", kDefaultFolds), on_round)));
  return 0;
}

}  // namespace

Command cv_command() {
  return {
      .name = "cv",
      .summary = "Cross-validate a config and print each metric's mean and spread",
      .flags = {operand("CONFIG", "The TOML file that describes the job"),
                {.name = "--folds", .takes = Takes::kNumber, .value_name = "K", .help = "How many folds; 5 if absent"},
                {.name = "--output",
                 .takes = Takes::kFile,
                 .value_name = "FILE",
                 .help = "Write the out-of-fold predictions here, in place of output.predictions",
                 .letter = 'o'}},
      .reads_config = true,
      .computes = true,
      .run = run_cv};
}

}  // namespace trainer
