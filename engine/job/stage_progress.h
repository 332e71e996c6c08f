// Adds up the rounds of members that train together, and estimates how many they will have in all.
#pragma once

#include <mutex>
#include <string>

#include "engine/base/stopwatch.h"
#include "engine/job/members.h"

namespace trainer {

class StageProgress {
 public:
  struct Listener {
    ProgressCallback on_round{};  // optional; never called on two threads at once
    Stopwatch time{};
    double max_seconds = 0;  // of that time; 0 for no limit
  };

  StageProgress(std::string stage, std::size_t member_count, Listener listener)
      : stage_(std::move(stage)), member_count_(static_cast<i64>(member_count)), listener_(std::move(listener)) {}

  // The same member, whose rounds are counted here. It must not outlive this.
  Member follow(Member member);

 private:
  struct Rounds {
    i64 done = 0;
    i64 expected = 0;
  };

  void replace(Rounds& member, Rounds now);

  std::string stage_;
  i64 member_count_;
  std::mutex mutex_;  // guards all below
  i64 started_count_ = 0;
  Rounds total_;  // of those that have started
  Listener listener_;
};

}  // namespace trainer
