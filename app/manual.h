// The command tables in words: the help texts and the man page.
#pragma once

#include <string>

#include "app/command.h"

namespace trainer {

// Such as "trainer bin CONFIG -o FILE [options]".
std::string synopsis(const Command& command);

std::string program_help();
std::string command_help(const Command& command);
std::string man_page();

}  // namespace trainer
