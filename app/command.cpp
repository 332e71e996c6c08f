#include "app/command.h"

#include <algorithm>

namespace trainer {
namespace {

void add_shared_flags(Command& command) {
  std::vector<Flag>& flags = command.flags;
  if (std::ranges::count(flags, Takes::kFiles, &Flag::takes) > 0) {
    flags.push_back({"--query", Takes::kText, "SQL", "In place of DATA: one DuckDB SELECT over local files"});
  }
  if (command.reads_config) {
    flags.push_back({"--set", Takes::kRepeated, "SECTION.KEY=VALUE",
                     "Set a config key; paths are relative to the working directory"});
    flags.push_back({"--unset", Takes::kRepeated, "SECTION.KEY", "Remove a config key"});
  }
  if (command.computes) {
    flags.push_back({.name = "--backend",
                     .takes = Takes::kText,
                     .value_name = "NAME",
                     .help = "Where to compute",
                     .choices = {"auto", "vulkan", "cpu"}});
    flags.push_back({"--device", Takes::kList, "INDEX,..", "The devices to use, as `trainer devices` numbers them"});
    flags.push_back({"--threads", Takes::kNumber, "COUNT", "Threads to use; 0 takes every core this process may use"});
  }
  flags.push_back({.name = "--strict", .help = "Turn warnings into errors"});
  flags.push_back({.name = "--quiet", .help = "Log only warnings and errors", .letter = 'q'});
}

}  // namespace

std::vector<std::string> Arguments::list(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::vector<std::string>{} : found->second;
}

std::string Arguments::text(std::string_view name, const std::string& fallback) const {
  const std::vector<std::string> items = list(name);
  return items.empty() ? fallback : items.back();
}

int Arguments::number(std::string_view name, int fallback) const {
  return has(name) ? std::stoi(text(name)) : fallback;
}

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands = [] {
    std::vector<Command> list = {
        train_command(),     predict_command(), eval_command(),    drift_command(),    bin_command(),
        init_command(),      cv_command(),      tune_command(),    inspect_command(),  export_command(),
        transform_command(), import_command(),  devices_command(), generate_command(),
    };
    for (Command& command : list) add_shared_flags(command);
    return list;
  }();
  return kCommands;
}

}  // namespace trainer
