// Reads a small file, such as a model, into memory.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace trainer {

// Sees a file's first 256 KiB before more is read. It throws if they are not what is wanted, and otherwise returns
// how long the file may be.
using StartCheck = std::function<std::size_t(std::string_view start)>;

// `path` may be a pipe. A failure is a kData fault that names the path.
std::string read_file(const std::string& path, const StartCheck& check = {});

}  // namespace trainer
