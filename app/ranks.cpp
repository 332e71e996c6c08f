#include "app/ranks.h"

#include <optional>

#include "engine/base/log.h"
#include "engine/base/stop.h"

namespace trainer {
namespace {

std::optional<cluster::Ranks> ranks;

}  // namespace

void join_ranks() {
  // When a rank dies, the launcher signals the others, and the leader must stop waiting in time to save its rounds.
  if (cluster::Ranks::launched()) set_silent(!ranks.emplace(throw_if_stopped).leads());
}

cluster::Ranks* joined_ranks() { return ranks ? &*ranks : nullptr; }

}  // namespace trainer
