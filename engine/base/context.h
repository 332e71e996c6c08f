// What belongs to one job and not to the process: its log, its threads and its stop request.
//
// info(), warn() and parallel_for() use the context that the calling thread holds, so jobs on different threads do not
// meet:
//
//   JobContext job;
//   const JobScope scope(job);
//   set_strict(true);
//   set_thread_count(4);
//   train_model(config, {});
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/stop.h"

namespace trainer {

class ThreadPool;

struct JobContext {
  // For log.cpp.
  struct Log {
    std::mutex mutex;
    std::vector<std::string> warnings;
    bool strict = false;
    bool quiet = false;
    bool silent = false;
  };

  // For parallel.cpp. The threads start with the first loop that needs them.
  struct Workers {
    explicit Workers(int threads);
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    int count;
    std::once_flag started;
    std::unique_ptr<ThreadPool> pool;
  };

  // With every core that the process may use.
  JobContext();
  // For a part of `whole` that works beside others: it has its own threads, and shares the rest.
  JobContext(JobContext& whole, int threads);

  // The calling thread's. Threads that hold none share one.
  static JobContext& current();

  Log own_log;
  StopRequest own_stop;
  Log& log = own_log;
  StopRequest& stop = own_stop;
  std::unique_ptr<Workers> workers;  // last, so that its threads end first
};

// The calling thread holds `job` while this lives.
class JobScope {
 public:
  explicit JobScope(JobContext& job);
  ~JobScope();
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;

 private:
  JobContext* earlier_;
};

// `work`, which takes no arguments, made to run in the caller's job on whichever thread calls it. Every new thread
// starts with one.
template <typename Work>
auto in_this_job(Work work) {
  return [&job = JobContext::current(), work = std::move(work)]() mutable {
    const JobScope scope(job);
    return work();
  };
}

}  // namespace trainer
