// trainer bin: reads and bins the training table once, for later runs to map.
#include "app/shared.h"
#include "engine/job/prepared_job.h"

namespace trainer {
namespace {

int run_bin(const Arguments& arguments) {
  Config config = config_from(arguments);
  config.data.valid.clear();
  config.data.test.clear();
  const std::string output = arguments.text("--output");
  std::vector<std::string> inputs = input_files(config);
  inputs.push_back(config.train.input_model);
  check_outputs({output}, inputs);
  write_binned_data(config, output);
  return 0;
}

}  // namespace

Command bin_command() {
  return {.name = "bin",
          .summary = "Write the training table as a binned dataset, which data.train can then name",
          .flags = {operand("CONFIG", "The config file"),
                    {"--output", Takes::kFile, "FILE", "The file to write", 'o', true}},
          .reads_config = true,
          .computes = true,
          .run = run_bin};
}

}  // namespace trainer
