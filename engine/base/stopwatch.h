// Wall-clock seconds since construction.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace trainer {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  // A budget of 0 is no limit.
  [[nodiscard]] bool exceeds(double budget_seconds) const { return budget_seconds > 0 && seconds() >= budget_seconds; }
  [[nodiscard]] double seconds_left(double budget_seconds) const {
    return budget_seconds > 0 ? std::max(0.0, budget_seconds - seconds()) : std::numeric_limits<double>::infinity();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace trainer
