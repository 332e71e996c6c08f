// What a training run measured, round by round.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

// One metric on one set. An undefined value is NaN.
struct Curve {
  std::string set;
  std::string metric;          // as the config spells it
  std::vector<double> values;  // by round
};

struct Progress {
  std::int64_t round = 0;  // rounds done
  std::int64_t round_count = 0;
  std::span<const Curve> history;
  double most_seconds_left = 0;  // by the job's time limit; infinite if it has none
  // Of a job with several models. Rounds then count over the stage's models, and their total is an estimate.
  std::string_view stage = {};
};

using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace trainer
