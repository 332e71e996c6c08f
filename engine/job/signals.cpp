#include "engine/job/signals.h"

#include <atomic>

namespace trainer {
namespace {

// Any thread may run the handler, so a volatile would not do.
std::atomic<int> caught_signal = 0;
static_assert(std::atomic<int>::is_always_lock_free);

void note_signal(int signal) { caught_signal = signal; }

// A second signal does not cut the saving short: `timeout` and CI runners often send two.
void watch(int signal, struct sigaction& earlier) {
  sigaction(signal, nullptr, &earlier);
  if (earlier.sa_handler == SIG_IGN) return;
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

SignalWatch::SignalWatch() {
  caught_signal = 0;
  watch(SIGINT, earlier_interrupt_);
  watch(SIGTERM, earlier_terminate_);
}

SignalWatch::~SignalWatch() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

int SignalWatch::caught() { return caught_signal; }

const char* signal_name(int signal) { return signal == SIGINT ? "SIGINT" : "SIGTERM"; }

}  // namespace trainer
