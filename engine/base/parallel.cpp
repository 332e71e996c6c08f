#include "engine/base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <fstream>
#include <memory>

namespace trainer {
namespace {

// Cores granted by the cgroup's CPU quota, rounded up; 0 where there is none.
int quota_cores() {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

int usable_cores() {
  const int cores = tbb::info::default_concurrency();
  const int quota = quota_cores();
  return quota > 0 ? std::min(cores, quota) : cores;
}

struct Workers {
  explicit Workers(int threads)
      : count(threads), limit(tbb::global_control::max_allowed_parallelism, threads), arena(threads) {}

  int count;
  tbb::global_control limit;
  tbb::task_arena arena;
};

std::unique_ptr<Workers>& workers() {
  static auto current = std::make_unique<Workers>(usable_cores());
  return current;
}

}  // namespace

void set_thread_count(int count) {
  const int wanted = count > 0 ? count : usable_cores();
  if (wanted == thread_count()) return;
  workers().reset();
  workers() = std::make_unique<Workers>(wanted);
}

int thread_count() { return workers()->count; }

int thread_index() { return std::max(0, tbb::this_task_arena::current_thread_index()); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1 || thread_count() == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  workers()->arena.execute([&] {
    // Isolation keeps a waiting thread from starting an outer task, which would share its thread_index.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, task, tbb::simple_partitioner()); });
  });
}

}  // namespace trainer
