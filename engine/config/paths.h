// Paths in a config are relative to its folder; the program opens them from the working directory.
#pragma once

#include <string>

namespace trainer {

// The folder that paths in this config file are relative to. Empty for a pipe, which has none.
std::string config_folder(const std::string& path);

// Empty paths, absolute ones and "-" stay as they are.
std::string resolve_path(const std::string& folder, const std::string& path);
// The same for what may be a glob: the folder's own name never acts as a pattern.
std::string resolve_pattern(const std::string& folder, const std::string& pattern);

// The reverse of resolve_path.
std::string relative_path(const std::string& folder, const std::string& path);

}  // namespace trainer
