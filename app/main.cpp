// Runs one command, and turns whatever stops it into one line and an exit code.
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <span>

#include "app/parser.h"
#include "app/ranks.h"
#include "app/shared.h"
#include "app/signals.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/config/faults.h"

namespace trainer {
namespace {

constexpr unsigned kAbortSeconds = 10;

// On an abort, MPICH's launcher drops whatever it has not yet read from a rank.
void wait_until_errors_are_read() {
  constexpr int kMostWaits = 200;
  constexpr useconds_t kWaitMicroseconds = 10'000;
  int unread = 0;
  for (int wait = 0; wait < kMostWaits && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ++wait) {
    usleep(kWaitMicroseconds);
  }
}

int report(const char* prefix, const char* message, int exit_code) {
  const cluster::Ranks* ranks = joined_ranks();
  if (ranks != nullptr) ranks->tell_leader(exit_code, message);
  print_error_line(prefix, message);
  if (ranks == nullptr && exit_code < static_cast<int>(Fault::kDevice)) return exit_code;
  // A launcher may be out of reach, and the driver of a device that hangs may wait for it in a handler at exit.
  std::fflush(nullptr);
  if (ranks != nullptr) {
    alarm(kAbortSeconds);
    wait_until_errors_are_read();
    ranks->abort(exit_code);
  }
  std::_Exit(exit_code);
}

int run(std::vector<std::string> words) {
  // Before the flags are read, so that one rank reports a mistake in them.
  const auto name = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
  if (name != words.end()) join_ranks(*name);
  const Invocation invocation = parse_command_line(std::move(words));
  if (invocation.command == nullptr) {
    print_result(invocation.text);
    return 0;
  }
  set_strict(invocation.arguments.has("--strict"));
  set_quiet(invocation.arguments.has("--quiet"));
  return invocation.command->run(invocation.arguments);
}

}  // namespace
}  // namespace trainer

int main(int argc, char** argv) {
  using trainer::report;
  constexpr int kFailure = static_cast<int>(trainer::Fault::kOutput);
  // A closed pipe or a file size limit then fails the write, which names the file and leaves no partial one.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::setvbuf(stderr, nullptr, _IOLBF, BUFSIZ);
  static trainer::JobContext job;
  const trainer::JobScope scope(job);
  trainer::stop_on_signals(job.stop);
  try {
    const int exit_code = trainer::run({argv + 1, argv + argc});
    if (trainer::joined_ranks() != nullptr) trainer::joined_ranks()->finish();
    return exit_code;
  } catch (const trainer::SeveralErrors& errors) {
    const std::span<const std::string> lines = errors.lines();
    for (const std::string& line : lines.first(lines.size() - 1)) trainer::print_error_line("error: ", line);
    return report("error: ", lines.back().c_str(), static_cast<int>(errors.fault()));
  } catch (const trainer::Error& error) {
    return report("error: ", error.what(), static_cast<int>(error.fault()));
  } catch (const trainer::Stopped& stop) {
    return report("", stop.what(), trainer::kExitSignalBase + trainer::caught_signal());
  } catch (const std::bad_alloc&) {
    return report("error: ", "out of host memory; allow more, or use fewer rows, bins, leaves or threads", kFailure);
  } catch (const std::exception& error) {
    return report("error: internal failure: ", error.what(), kFailure);
  }
}
