// Threads that take up a loop's tasks within a microsecond or so. A tree on a small table is dozens of loops of some
// ten microseconds each; on 16 cores, oneTBB took 8 to 23% longer over such trees.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace trainer {

class ThreadPool {
 public:
  // The count includes the caller of run(). The threads belong to the calling thread's job.
  explicit ThreadPool(int thread_count);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // As parallel_for. Any thread may call it, also from inside a task.
  void run(std::size_t count, const std::function<void(std::size_t)>& task);

  // From 1 on a pool's own threads, and 0 on all others.
  static int own_index();

 private:
  // Waits briefly awake, for speed, and then asleep, so that a crowded machine gets the core back.
  class alignas(64) Waiter {
   public:
    template <typename Condition>
    void wait_until(const Condition& is_met);
    // Call after making the condition true.
    void wake();

   private:
    std::atomic<bool> is_asleep_ = false;
    std::mutex mutex_;
    std::condition_variable woken_;
  };

  // A call of run(). Its caller waits only for tasks that have started, never for a thread to arrive.
  struct alignas(64) Loop {
    std::atomic<std::ptrdiff_t> unclaimed = 0;  // may fall below 0
    std::atomic<std::size_t> count = 0;
    const std::function<void(std::size_t)>* task = nullptr;
    alignas(64) std::atomic<std::size_t> unfinished = 0;
    std::atomic<bool> is_taken = false;
    std::atomic<bool> has_failed = false;
    std::exception_ptr failure;
    Waiter caller;

    void run_tasks();
  };

  void work(int index);

  std::array<Loop, 8> loops_;    // further calls at one time get no help
  std::vector<Waiter> waiters_;  // by thread
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace trainer
