#include "engine/base/context.h"

#include "engine/base/cores.h"
#include "engine/base/thread_pool.h"

namespace trainer {
namespace {

thread_local JobContext* held_job = nullptr;

}  // namespace

JobContext::Workers::Workers(int threads) : count(threads) {}

JobContext::Workers::~Workers() = default;

JobContext::JobContext() : workers(std::make_unique<Workers>(usable_cores())) {}

JobContext::JobContext(JobContext& whole, int threads)
    : log(whole.log), stop(whole.stop), workers(std::make_unique<Workers>(threads)) {}

JobContext& JobContext::current() {
  if (held_job != nullptr) return *held_job;
  static JobContext shared;
  return shared;
}

JobScope::JobScope(JobContext& job) : earlier_(std::exchange(held_job, &job)) {}

JobScope::~JobScope() { held_job = earlier_; }

StopRequest& stop_request() { return JobContext::current().stop; }

}  // namespace trainer
