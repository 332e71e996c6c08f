#include "engine/report/training.h"

#include <fmt/core.h>

#include <algorithm>

namespace trainer {

std::string profile_table(const TrainResult& result) {
  const double rounds = std::max(1, result.iterations - result.resumed_from);
  const auto timed = [&](std::string_view name, double seconds) {
    return fmt::format("{:<24} {:>10.2f} {:>9.3f}", name, seconds * 1e3, seconds * 1e3 / rounds);
  };
  double total = 0;
  for (const StageCost& stage : result.profile) total += stage.seconds;
  std::string text = fmt::format("{:<24} {:>10} {:>9} {:>6} {:>10} {:>8} {:>10}\n", "stage", "ms", "ms/round", "time",
                                 "MB moved", "GB/s", "bandwidth");
  for (const StageCost& stage : result.profile) {
    const double speed = stage.seconds > 0 ? stage.bytes / stage.seconds : 0;
    text += timed(stage.name, stage.seconds) + fmt::format(" {:>5.1f}%", total > 0 ? 100 * stage.seconds / total : 0);
    if (speed > 0) text += fmt::format(" {:>10.1f} {:>8.1f}", stage.bytes / 1e6, speed / 1e9);
    if (speed > 0 && result.bandwidth > 0) text += fmt::format(" {:>9.1f}%", 100 * speed / result.bandwidth);
    text += '\n';
  }
  text += timed("all stages", total) + '\n' + timed("wall clock", result.seconds.boost) + '\n';
  if (result.bandwidth > 0)
    text += fmt::format("A large copy on {} moves {:.1f} GB/s.\n", result.device, result.bandwidth / 1e9);
  return text;
}

}  // namespace trainer
