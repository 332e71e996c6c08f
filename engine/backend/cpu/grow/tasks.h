// Runs a pass's tasks on as many threads as its cost is worth.
#pragma once

#include <algorithm>
#include <atomic>

#include "engine/backend/cpu/grow/tuning.h"
#include "engine/backend/cpu/homes.h"

namespace trainer::cpu {

inline std::size_t useful_threads(std::size_t task_count, double cost, const CpuTuning& tuning) {
  const double worth = std::clamp(cost / tuning.least_task_cost, 1.0, static_cast<double>(tuning.threads()));
  return min(task_count, static_cast<std::size_t>(worth));
}

// Calls run(0) .. run(count - 1), starting them in order.
template <typename Run>
void run_tasks(std::size_t count, double cost, const CpuTuning& tuning, const Run& run) {
  std::atomic<std::size_t> next = 0;
  parallel_for(useful_threads(count, cost, tuning), [&](std::size_t /*thread*/) {
    for (std::size_t task = next++; task < count; task = next++) run(task);
  });
}

}  // namespace trainer::cpu
