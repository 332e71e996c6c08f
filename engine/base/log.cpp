#include "engine/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace trainer {
namespace {

struct LogState {
  LogState() { logger.set_pattern("%v"); }

  spdlog::logger logger{"trainer", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::mutex mutex;
  std::vector<std::string> warnings;
  bool strict = false;
};

LogState& log_state() {
  static LogState state;
  return state;
}

}  // namespace

void log_line(const std::string& line) { log_state().logger.info(line); }

void log_warning(Fault fault, const std::string& line) {
  LogState& state = log_state();
  const std::lock_guard lock(state.mutex);
  if (state.strict) throw Error(fault, line + " (an error under --strict)");
  if (std::ranges::find(state.warnings, line) != state.warnings.end()) return;
  state.warnings.push_back(line);
  state.logger.warn("warning: " + line);
}

void set_strict(bool strict) {
  const std::lock_guard lock(log_state().mutex);
  log_state().strict = strict;
}

void set_quiet(bool quiet) { log_state().logger.set_level(quiet ? spdlog::level::warn : spdlog::level::info); }

void set_silent(bool silent) {
  log_state().logger.sinks().front()->set_level(silent ? spdlog::level::off : spdlog::level::trace);
}

std::vector<std::string> warnings() {
  const std::lock_guard lock(log_state().mutex);
  return log_state().warnings;
}

void clear_warnings() {
  const std::lock_guard lock(log_state().mutex);
  log_state().warnings.clear();
}

}  // namespace trainer
