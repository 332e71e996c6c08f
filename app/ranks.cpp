#include "app/ranks.h"

#include <optional>

#include "engine/base/log.h"

namespace trainer {
namespace {

std::optional<cluster::Ranks> ranks;

}  // namespace

void join_ranks(std::string_view command) {
  if (command != "train" && command != "cv" && command != "tune") return;
  const std::optional<cluster::Launch> launch = cluster::find_launch();
  if (!launch) return;
  if (command == "train") return set_silent(!ranks.emplace(*launch).leads());
  fail(Fault::kUsage,
       "{} shows a launcher of ranks, and each would run all of {} into the same files; start it once, or set "
       "TRAINER_ALONE=1 if each process has a job of its own",
       launch->sign, command);
}

cluster::Ranks* joined_ranks() { return ranks ? &*ranks : nullptr; }

}  // namespace trainer
