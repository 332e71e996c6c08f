// What several commands do alike: reading the config and printing results.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/command.h"
#include "engine/config/config.h"
#include "engine/job/outputs.h"
#include "engine/job/predict_table.h"

namespace trainer {

// The file given as CONFIG or --config, if any, with --set, --unset and the device flags applied. Sets the thread
// count.
Config config_from(const Arguments& arguments);

// The same for the job of a draft.
Config config_from_draft(const std::string& draft, const Arguments& arguments);

// The keys that say how a file is written.
inline constexpr std::string_view kDialectKeys =
    "data.format data.sheet data.delimiter data.decimal data.header data.skip_lines data.encoding data.missing "
    "data.date_format data.time_zone data.quoting data.comment";

inline Flag preset_flag(const std::string& help) {
  return {.name = "--preset",
          .takes = Takes::kText,
          .value_name = "NAME",
          .help = help,
          .choices = {"good", "best", "none"}};
}

// The table that DATA or --query names.
TableSpec table_from(const Arguments& arguments);

// The one column that --label names.
std::string label_from(const Arguments& arguments);

// The value of a flag that takes a number from 0, if it was given.
std::optional<double> decimal_from(const Arguments& arguments, const std::string& flag);

// For the commands that write a row for each row of a table: their common flags, and what those ask for.
std::vector<Flag> with_output_flags(std::vector<Flag> flags);
PredictRequest table_request_from(const Arguments& arguments, const Config& config);

// The device flags alone, for commands without a config. Sets the thread count.
DeviceOptions device_options_from(const Arguments& arguments);

// One line on standard error, even under --quiet or without memory. Control letters from a user's file are
// spelt out, so that they cannot break the line or steer the terminal.
void print_error_line(const char* prefix, std::string_view message);

// Writes to standard output; a full disk or a closed pipe is a Fault::kOutput.
void print_result(std::string_view text);

}  // namespace trainer
