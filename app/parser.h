// From the command line to a command and its arguments.
#pragma once

#include <string>
#include <vector>

#include "app/command.h"

namespace trainer {

struct Invocation {
  const Command* command = nullptr;  // null if only `text` is to be printed, as for --help
  Arguments arguments;
  std::string text;
};

// `words` follow the program's name. A mistake is a Fault::kUsage.
Invocation parse_command_line(std::vector<std::string> words);

}  // namespace trainer
