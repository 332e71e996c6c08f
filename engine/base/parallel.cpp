#include "engine/base/parallel.h"

#include <sched.h>

#include <fstream>
#include <memory>
#include <thread>

#include "engine/base/thread_pool.h"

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
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  const int quota = quota_cores();
  return quota > 0 ? std::min(cores, quota) : cores;
}

// The threads start with the first loop that needs them.
struct Workers {
  explicit Workers(int threads) : count(threads) {}

  int count;
  std::once_flag started;
  std::unique_ptr<ThreadPool> pool;
};

std::unique_ptr<Workers>& workers() {
  static auto current = std::make_unique<Workers>(usable_cores());
  return current;
}

}  // namespace

void set_thread_count(int count) {
  const int wanted = count > 0 ? count : usable_cores();
  if (wanted == thread_count()) return;
  workers() = std::make_unique<Workers>(wanted);
}

int thread_count() { return workers()->count; }

int thread_index() { return ThreadPool::own_index(); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1 || thread_count() == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Workers& current = *workers();
  std::call_once(current.started, [&] { current.pool = std::make_unique<ThreadPool>(current.count); });
  current.pool->run(count, task);
}

}  // namespace trainer
