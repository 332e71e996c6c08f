#include "engine/job/pruner.h"

#include <algorithm>
#include <cmath>

namespace trainer {
namespace {

constexpr int kLeastRungRound = 5;
constexpr std::ptrdiff_t kLeastEarlierTrials = 4;

}  // namespace

Pruner::Pruner(int round_count) {
  for (const int part : {8, 4, 2}) {
    if (round_count / part >= kLeastRungRound) rungs_.push_back({.round = round_count / part});
  }
}

bool Pruner::report(std::size_t trial, int round, double loss) {
  if (std::ranges::find(rungs_, round, &Rung::round) == rungs_.end()) return false;
  trials_[trial].losses.push_back(loss);
  judge();
  return true;
}

void Pruner::end(std::size_t trial) {
  trials_[trial].ended = true;
  judge();
}

bool Pruner::is_settled(std::size_t trial) const {
  return trials_[trial].ended && (rungs_.empty() || trial < rungs_.back().judged_count);
}

void Pruner::judge() {
  std::size_t due_count = trials_.size();
  for (std::size_t number = 0; number < rungs_.size(); ++number) {
    Rung& rung = rungs_[number];
    for (; rung.judged_count < due_count; ++rung.judged_count) {
      Reports& trial = trials_[rung.judged_count];
      const bool has_come = trial.losses.size() > number;
      if (!has_come && !trial.ended && !trial.pruned_at) break;
      if (!has_come || trial.pruned_at || std::isnan(trial.losses[number])) continue;
      const double loss = trial.losses[number];
      const auto ahead = std::ranges::count_if(rung.losses, [&](double other) { return other < loss; });
      const std::ptrdiff_t earlier = std::ssize(rung.losses);
      if (earlier >= kLeastEarlierTrials && 2 * ahead > earlier) trial.pruned_at = number;
      rung.losses.push_back(loss);
    }
    due_count = rung.judged_count;
  }
}

}  // namespace trainer
