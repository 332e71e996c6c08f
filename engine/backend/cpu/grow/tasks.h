// Runs a pass's tasks on as many threads as its cost is worth.
#pragma once

#include <algorithm>
#include <atomic>

#include "engine/backend/cpu/grow/tuning.h"
#include "engine/base/parallel.h"

namespace trainer::cpu {

// Calls run(0) .. run(count - 1), starting them in order.
template <typename Run>
void run_tasks(std::size_t count, double cost, const CpuTuning& tuning, const Run& run) {
  const auto useful = static_cast<std::size_t>(std::clamp<double>(cost / tuning.least_task_cost, 1, thread_count()));
  std::atomic<std::size_t> next = 0;
  parallel_for(min(count, useful), [&](std::size_t /*thread*/) {
    for (std::size_t task = next++; task < count; task = next++) run(task);
  });
}

}  // namespace trainer::cpu
