#include "app/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "app/command.h"
#include "engine/base/error.h"
#include "engine/base/mapped_file.h"

namespace trainer {
namespace {

// Any thread may run the handler, so a volatile would not do.
std::atomic<int> latest_signal = 0;
std::atomic<StopRequest*> signalled_request = nullptr;
static_assert(std::atomic<int>::is_always_lock_free && std::atomic<StopRequest*>::is_always_lock_free);

// A second signal does not cut the saving short: `timeout` and CI runners often send two.
void pass_on_signal(int signal) {
  latest_signal = signal;
  if (signalled_request.load()->make(signal == SIGINT ? "SIGINT" : "SIGTERM")) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  ::_exit(kExitSignalBase + signal);  // a container's first process outlives that
}

// Any other fault takes its usual course.
void blame_changed_file(int signal) {
  static std::atomic_flag reported;
  const char* const message = MappedFile::explain_memory_fault();
  if (message == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  while (reported.test_and_set()) ::pause();
  for (const char* part : {"error: ", message, "\n"}) {
    if (::write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  ::_exit(static_cast<int>(Fault::kData));
}

}  // namespace

void stop_on_signals(StopRequest& request) {
  for (const int signal : {SIGBUS, SIGSEGV}) std::signal(signal, blame_changed_file);
  signalled_request = &request;
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = pass_on_signal;
    action.sa_flags = SA_RESTART | SA_NODEFER;
    sigaction(signal, &action, nullptr);
  }
}

int caught_signal() { return latest_signal; }

}  // namespace trainer
