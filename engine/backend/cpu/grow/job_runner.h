// Sums and searches a wave's nodes on all threads.
#pragma once

#include <span>

#include "engine/backend/cpu/grow/per_thread.h"
#include "engine/backend/cpu/grow/schedule.h"
#include "engine/backend/cpu/stage_clock.h"

namespace trainer::cpu {

class JobRunner {
 public:
  JobRunner(const Dataset& set, const Columns& columns, const Panels& panels, StageClock& clock,
            const CpuTuning& tuning);

  // Afterwards each node that was searched holds its best split.
  void run(std::span<const Job> jobs);
  // Likewise, on the calling thread. Several threads may call it at once.
  void run_here(const Job& job);
  [[nodiscard]] double cost_of(const Job& job) const { return schedule_.cost_of(job); }

 private:
  void run_task(Task& task);

  const Panels& panels_;
  StageClock& clock_;
  CpuTuning tuning_;
  Schedule schedule_;
  PerThread<Histogrammer> histogrammers_;
};

}  // namespace trainer::cpu
