// trainer tune: searches the [search] ranges, and writes the trials and the best config.
#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_tune(const Arguments& arguments) {
  const Config config = config_from(arguments);
  print_result(search_json(tune_config(config), config.search));
  return 0;
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "Search a config's [search] ranges, and write the trials and the best config",
          .flags = {operand("CONFIG", "The TOML file that describes the job")},
          .reads_config = true,
          .computes = true,
          .run = run_tune};
}

}  // namespace trainer
