// Cuts a wave's jobs into tasks of like cost.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/histogram.h"
#include "engine/backend/cpu/grow/tuning.h"

namespace trainer::cpu {

class Schedule {
 public:
  Schedule(const Panels& panels, const CpuTuning& tuning) : panels_(panels.list), tuning_(tuning) {}

  // The tasks, in the order to start them, are valid while the jobs are and until the next call.
  std::span<Task> plan(std::span<const Job> jobs);
  [[nodiscard]] double total_cost() const { return total_cost_; }
  [[nodiscard]] std::size_t home(std::size_t task) const { return homes_[task]; }
  [[nodiscard]] double cost_of(const Job& job) const { return cost_of(job, 0, panels_.size()).total(); }

 private:
  struct Cost {
    double summing = 0;
    double searching = 0;
    double sibling = 0;

    [[nodiscard]] double total() const { return summing + searching + sibling; }
  };

  [[nodiscard]] Cost cost_of(const Job& job, std::size_t first_panel, std::size_t end_panel) const;
  void cut_job(const Job& job, double grain);
  void cut_strip(const Job& job, std::size_t first_panel, std::size_t end_panel, double grain);
  void add(const Job& job, std::size_t first_panel, std::size_t end_panel, u32 piece_count);

  std::span<const Panel> panels_;
  CpuTuning tuning_;
  std::vector<Task> tasks_;
  std::vector<u32> homes_;  // apart from the tasks, which are written while these are read
  std::deque<Meeting> meetings_;
  double total_cost_ = 0;
};

}  // namespace trainer::cpu
