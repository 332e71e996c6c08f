// Reads a small file, such as a model, into memory.
#pragma once

#include <string>

#include "engine/base/error.h"

namespace trainer {

// `path` may be a pipe. A failure is a `fault` that names the path.
std::string read_file(const std::string& path, Fault fault = Fault::kData);

}  // namespace trainer
