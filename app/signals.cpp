#include "app/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "app/command.h"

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

}  // namespace

void stop_on_signals(StopRequest& request) {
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
