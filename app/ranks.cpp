#include "app/ranks.h"

#include <optional>

#include "engine/base/log.h"
#include "engine/job/signals.h"

namespace trainer {
namespace {

std::optional<cluster::Ranks> ranks;

// When a rank dies, the launcher signals the others, and the leader must stop waiting in time to save its rounds.
void give_up_on_signal() {
  if (const int signal = SignalWatch::caught(); signal != 0) throw Interrupted(signal, signal_name(signal));
}

}  // namespace

void join_ranks() {
  if (cluster::Ranks::launched()) set_silent(!ranks.emplace(give_up_on_signal).leads());
}

cluster::Ranks* joined_ranks() { return ranks ? &*ranks : nullptr; }

}  // namespace trainer
