#include "engine/base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "engine/base/context.h"

namespace trainer {
namespace {

using Clock = std::chrono::steady_clock;

// A waiting thread keeps its core for the first, and offers it to others until the second.
constexpr std::chrono::microseconds kSpinTime{30};
constexpr std::chrono::microseconds kAwakeTime{1000};

thread_local int this_thread_index = 0;
thread_local const JobContext* this_thread_serves = nullptr;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

template <typename Condition>
void ThreadPool::Waiter::wait_until(const Condition& is_met) {
  const Clock::time_point start = Clock::now();
  for (Clock::duration waited{}; waited < kAwakeTime; waited = Clock::now() - start) {
    for (int look = 0; look < 32; ++look) {
      if (is_met()) return;
      relax();
    }
    if (waited > kSpinTime) std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  for (is_asleep_ = true; !is_met(); is_asleep_ = true) woken_.wait(lock);
  is_asleep_ = false;
}

void ThreadPool::Waiter::wake() {
  if (!is_asleep_ || !is_asleep_.exchange(false)) return;
  { const std::lock_guard has_begun_to_wait(mutex_); }
  woken_.notify_one();
}

void ThreadPool::Loop::run_tasks() {
  std::size_t done = 0;
  for (std::ptrdiff_t left = unclaimed--; left > 0; left = unclaimed--, ++done) {
    try {
      if (!has_failed) (*task)(count - left);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (done != 0 && (unfinished -= done) == 0) caller.wake();
}

ThreadPool::ThreadPool(int thread_count) : waiters_(thread_count) {
  threads_.reserve(thread_count);
  try {
    for (int index = 1; index < thread_count; ++index)
      threads_.emplace_back(in_this_job([this, index] { work(index); }));
  } catch (const std::system_error&) {
    // Those that did start will do all the work.
  }
}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  for (Waiter& waiter : waiters_) waiter.wake();
  for (std::thread& thread : threads_) thread.join();
}

// A task may run a whole job, to whose pool its thread is a stranger.
int ThreadPool::own_index() { return this_thread_serves == &JobContext::current() ? this_thread_index : 0; }

void ThreadPool::run(std::size_t count, const std::function<void(std::size_t)>& task) {
  auto* loop = std::ranges::find_if(loops_, [](Loop& one) { return !one.is_taken.exchange(true); });
  if (loop == loops_.end()) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  loop->task = &task;
  loop->count = count;
  loop->unfinished = count;
  loop->unclaimed = static_cast<std::ptrdiff_t>(count);
  for (std::size_t index = 1; index < std::min(count, waiters_.size()); ++index) waiters_[index].wake();
  loop->run_tasks();
  loop->caller.wait_until([&] { return loop->unfinished == 0; });
  const std::exception_ptr failure = std::exchange(loop->failure, nullptr);
  loop->has_failed = false;
  loop->is_taken = false;
  if (failure) std::rethrow_exception(failure);
}

// Short loops go to the first threads, whose caches stay warm while the others sleep.
void ThreadPool::work(int index) {
  this_thread_index = index;
  this_thread_serves = &JobContext::current();
  const auto wants_help = [&](const Loop& loop) {
    return loop.unclaimed > 0 && loop.count > static_cast<std::size_t>(index);
  };
  while (!is_stopping_) {
    waiters_[index].wait_until([&] { return is_stopping_ || std::ranges::any_of(loops_, wants_help); });
    for (Loop& loop : loops_) {
      if (wants_help(loop)) loop.run_tasks();
    }
  }
}

}  // namespace trainer
