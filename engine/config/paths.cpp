#include "engine/config/paths.h"

#include <filesystem>
#include <string_view>
#include <system_error>

#include "engine/base/file.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGlobLetters = "*?[";

bool stays(const std::string& path) { return path.empty() || path == "-" || path.starts_with('/'); }

}  // namespace

std::string config_folder(const std::string& path) {
  return has_no_folder(path) ? "" : fs::path(path).parent_path().string();
}

std::string resolve_path(const std::string& folder, const std::string& path) {
  return stays(path) ? path : (fs::path(folder) / path).string();
}

std::string resolve_pattern(const std::string& folder, const std::string& pattern) {
  std::string literal = resolve_path(folder, pattern);
  std::error_code absent;
  if (pattern.find_first_of(kGlobLetters) == std::string::npos || fs::exists(literal, absent)) return literal;
  std::string escaped;
  for (const char letter : folder) {
    escaped +=
        kGlobLetters.find(letter) == std::string_view::npos ? std::string{letter} : std::string{'[', letter, ']'};
  }
  return resolve_path(escaped, pattern);
}

std::string relative_path(const std::string& folder, const std::string& path) {
  return stays(path) || folder.empty() ? path : fs::proximate(fs::absolute(path), fs::absolute(folder)).string();
}

}  // namespace trainer
