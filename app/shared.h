// What several commands do alike: reading the config, checking outputs and printing results.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/command.h"
#include "engine/config/config.h"

namespace trainer {

// The file given as CONFIG or --config, if any, with --set, --unset and the device flags applied. Sets the thread
// count.
Config config_from(const Arguments& arguments);

// The device flags alone, for commands without a config. Sets the thread count.
DeviceOptions device_options_from(const Arguments& arguments);

// The config's own path and every file that it reads data from.
std::vector<std::string> input_files(const Config& config);

// Before any work: refuses an output that is also an input or another output, or that cannot be written.
// Empty paths and "-" are passed over.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// Creates output.dir, then checks `outputs` against input_files(config).
void prepare_outputs(const Config& config, const std::vector<std::string>& outputs);

// One line on standard error, even under --quiet or without memory. Control letters from a user's file are
// spelt out, so that they cannot break the line or steer the terminal.
void print_error_line(const char* prefix, std::string_view message);

// Writes to standard output; a full disk or a closed pipe is a Fault::kOutput.
void print_result(std::string_view text);

}  // namespace trainer
