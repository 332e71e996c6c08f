#include "engine/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>

#include "engine/base/context.h"

namespace trainer {
namespace {

// Jobs share the stream, and their lines do not mix.
void print_log_line(const std::string& line) {
  static spdlog::logger logger = [] {
    spdlog::logger plain("trainer", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    plain.set_pattern("%v");
    return plain;
  }();
  logger.info(line);
}

struct LockedLog {
  JobContext::Log& log = JobContext::current().log;
  std::lock_guard<std::mutex> lock{log.mutex};
};

}  // namespace

void log_line(const std::string& line) {
  const LockedLog locked;
  if (!locked.log.quiet && !locked.log.silent) print_log_line(line);
}

void log_warning(Fault fault, const std::string& line) {
  const LockedLog locked;
  JobContext::Log& log = locked.log;
  if (log.strict) throw Error(fault, line + " (an error under --strict)");
  if (std::ranges::find(log.warnings, line) != log.warnings.end()) return;
  log.warnings.push_back(line);
  if (!log.silent) print_log_line("warning: " + line);
}

void set_strict(bool strict) { LockedLog().log.strict = strict; }

bool set_quiet(bool quiet) { return std::exchange(LockedLog().log.quiet, quiet); }

void set_silent(bool silent) { LockedLog().log.silent = silent; }

std::vector<std::string> warnings() { return LockedLog().log.warnings; }

void clear_warnings() { LockedLog().log.warnings.clear(); }

}  // namespace trainer
