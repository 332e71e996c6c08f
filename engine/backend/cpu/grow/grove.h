// Grows some of a round's trees together, in shared waves.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/arranged_bins.h"
#include "engine/backend/cpu/grow/job_runner.h"
#include "engine/backend/cpu/grow/round_rows.h"
#include "engine/backend/cpu/grow/waves.h"

namespace trainer::cpu {

class Grove {
 public:
  // It grows plan.tree_count trees at a time. The first three must outlive it.
  Grove(Rows& rows, const ArrangedBins& bins, StageClock& clock, GrowthPlan plan, const CpuTuning& tuning);
  Grove(const Grove&) = delete;
  Grove& operator=(const Grove&) = delete;

  // As those of Grower, for the round's trees from `first_tree`.
  void grow(u32 round, u32 first_tree, std::span<GrownTree> grown);
  void place_rows(u32 first_tree, std::span<const BinnedTree> trees);

 private:
  // A split of the wave, and the jobs of its children.
  struct Expansion {
    u32 tree;
    const NodeSplit* split;
    std::span<const Job> jobs;
    double cost;
    std::size_t home;
  };

  void plant(u32 round, u32 first_tree);
  bool choose_splits();
  void list_jobs();
  void run_wave();
  void harvest(std::span<GrownTree> grown);

  Rows& rows_;
  const Columns& columns_;
  const Panels& panels_;
  StageClock& clock_;
  GrowthPlan plan_;
  CpuTuning tuning_;
  Waves waves_;
  std::vector<TreeWave> by_tree_;
  std::vector<Job> jobs_;
  std::vector<Expansion> expansions_;
  RoundRows round_rows_;
  JobRunner runner_;
};

}  // namespace trainer::cpu
