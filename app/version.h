// The program's version, from the build.
#pragma once

#include <string_view>

namespace trainer {

std::string_view version();

}  // namespace trainer
