#include "engine/base/parallel.h"

#include "engine/base/context.h"
#include "engine/base/cores.h"
#include "engine/base/thread_pool.h"

namespace trainer {

void set_thread_count(int count) {
  const int wanted = count > 0 ? count : usable_cores();
  if (wanted != thread_count()) JobContext::current().workers = std::make_unique<JobContext::Workers>(wanted);
}

int thread_count() { return JobContext::current().workers->count; }

int thread_index() { return ThreadPool::own_index(); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  JobContext::Workers& workers = *JobContext::current().workers;
  if (count <= 1 || workers.count == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  std::call_once(workers.started, [&] { workers.pool = std::make_unique<ThreadPool>(workers.count); });
  workers.pool->run(count, task);
}

}  // namespace trainer
