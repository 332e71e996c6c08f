// The command tables as completion scripts for shells.
#pragma once

#include <string>

namespace trainer {

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();

}  // namespace trainer
