// Trains a job's members a stage at a time, and keeps what outlasts a stage: the clock and the journal.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/stopwatch.h"
#include "engine/job/ensemble/journal.h"
#include "engine/job/members.h"

namespace trainer {

struct StageMember {
  TrainParams params;
  std::function<BoostingInput()> problem;  // with all its training rows
  u64 hash = 0;                            // of what the problem has beside the job's own data
};

class Stages {
 public:
  struct Options {
    Journal* journal = nullptr;
    int checkpoint_every = 0;
    double max_seconds = 0;
    Stopwatch time{};
    std::vector<double> shares = {1};  // of the training rows, by member of the runner's team
    ProgressCallback on_round{};
  };

  Stages(Runner& runner, Options options) : runner_(runner), options_(std::move(options)) {}

  // Once the time is up, members end after their first round. Throws Stopped on a stop request.
  std::vector<TrainedMember> train(const std::string& name, const std::vector<StageMember>& members);

  [[nodiscard]] bool has_time_limit() const { return options_.max_seconds > 0; }
  // Whether a member has been cut short.
  [[nodiscard]] bool ran_out() const { return ran_out_; }
  [[nodiscard]] u32 resumed_rounds() const { return resumed_rounds_; }
  // Writes every round so far to the journal. False if there is none.
  bool save(bool finished);

 private:
  struct Record {
    BoostState state;
    std::size_t saved_rounds = 0;
  };

  [[nodiscard]] BoostingInput own_part(BoostingInput problem) const;
  bool has_time(const Booster& booster);
  void note_round(Record& record, const Booster& booster);

  Runner& runner_;
  Options options_;
  std::atomic<bool> ran_out_ = false;
  u32 resumed_rounds_ = 0;
  std::mutex mutex_;  // guards all below while members train
  std::map<std::string, Record> records_;
  Stopwatch since_saved_;
  double save_seconds_ = 0;
};

}  // namespace trainer
