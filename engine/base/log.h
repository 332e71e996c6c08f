// Messages on standard error. Warnings are also kept, for the metrics file. All of it is that of the calling thread's
// job (context.h), and safe from any of its threads.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "engine/base/error.h"

namespace trainer {

void log_line(const std::string& line);
// In strict mode this throws an Error of kind `fault` instead. A repeated warning is given once.
void log_warning(Fault fault, const std::string& line);
void set_strict(bool strict);
// Returns what it was.
bool set_quiet(bool quiet);
// Nothing is printed, but warnings are still kept.
void set_silent(bool silent);
std::vector<std::string> warnings();
void clear_warnings();

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  log_warning(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace trainer
