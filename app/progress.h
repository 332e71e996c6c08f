// Shows boosting's progress on standard error: a bar on a terminal, and a few plain lines elsewhere.
#pragma once

#include <chrono>
#include <string>

#include "engine/report/training.h"

namespace trainer {

class ProgressDisplay {
 public:
  ProgressDisplay();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string time_left(const Progress& progress, Clock::time_point now) const;
  void draw_bar(const Progress& progress, Clock::time_point now) const;

  bool terminal_;
  std::string stage_;
  std::int64_t first_round_ = 0;
  std::int64_t last_round_ = 0;
  Clock::time_point start_;
  Clock::time_point last_shown_;
};

}  // namespace trainer
