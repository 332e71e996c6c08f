// Wall-clock time by stage, for `train --profile`.
#pragma once

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

#include "engine/boost/backend.h"

namespace trainer::cpu {

class StageClock {
 public:
  explicit StageClock(bool is_on = false) : is_on_(is_on) {}

  [[nodiscard]] bool is_on() const { return is_on_; }

  void start() {
    if (is_on_) last_ = Clock::now();
  }

  // Charges `stage` with the time since the last start or lap.
  void lap(std::string_view stage, double bytes = 0) {
    if (!is_on_) return;
    auto cost = std::ranges::find(costs_, stage, &StageCost::name);
    if (cost == costs_.end()) cost = costs_.insert(cost, {std::string(stage), 0, 0});
    const Clock::time_point now = Clock::now();
    cost->seconds += std::chrono::duration<double>(now - last_).count();
    cost->bytes += bytes;
    last_ = now;
  }

  [[nodiscard]] const std::vector<StageCost>& costs() const { return costs_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_on_;
  Clock::time_point last_;
  std::vector<StageCost> costs_;
};

}  // namespace trainer::cpu
