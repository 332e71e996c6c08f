// Checks a command's output files before any work is done.
#pragma once

#include <string>
#include <vector>

#include "engine/config/config.h"

namespace trainer {

// The config's own path and every file that it reads data from.
std::vector<std::string> input_files(const Config& config);

// Before any work: refuses an output that is also an input or another output, or that cannot be written.
// Empty paths and "-" are passed over.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);
// The files of `table` are inputs too.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs, const TableSpec& table);

// Creates output.dir, then checks `outputs` against input_files(config).
void prepare_outputs(const Config& config, const std::vector<std::string>& outputs);

}  // namespace trainer
