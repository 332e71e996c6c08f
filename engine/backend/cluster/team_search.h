// Finds the best splits of a wave's nodes over the rows of a whole team.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cluster/reducer.h"
#include "engine/backend/cluster/tuning.h"
#include "engine/backend/cpu/grow/search.h"
#include "engine/backend/cpu/grow/waves.h"
#include "engine/backend/cpu/stage_clock.h"
#include "engine/grow/shard.h"

namespace trainer::cluster {

class TeamSearch {
 public:
  // The first four must outlive it.
  TeamSearch(Team& team, Shard& shard, const Layout& layout, cpu::StageClock& clock, const TeamTuning& tuning);

  // Of a node's histogram, which holds the sums of this member's features.
  [[nodiscard]] std::size_t histogram_bytes() const { return reducer_.histogram_bytes(); }

  // Makes `splits`, and leaves the same best splits in the jobs' nodes on every member.
  void run(std::span<const ShardSplit> splits, std::span<const cpu::WaveJob> jobs);

 private:
  struct Worker {
    cpu::Searcher searcher{*cpu::CpuTuning().tiles};
    std::vector<Cell> sums;
  };
  struct Findings {
    cpu::Finding node;
    cpu::Finding sibling;
  };

  void sum(std::span<const ShardSplit> splits, std::span<const cpu::WaveJob> jobs);
  void search(std::span<const cpu::WaveJob> jobs);
  Findings search_piece(const cpu::WaveJob& job, std::size_t index, std::size_t piece);
  void agree(std::span<const cpu::WaveJob> jobs);

  Team& team_;
  Shard& shard_;
  cpu::StageClock& clock_;
  Reducer reducer_;
  std::size_t jobs_per_exchange_;
  cpu::CpuTuning thread_tuning_;
  std::vector<Worker> workers_;  // by thread
};

}  // namespace trainer::cluster
