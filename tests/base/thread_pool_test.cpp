#include "engine/base/thread_pool.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <chrono>
#include <future>
#include <latch>
#include <stdexcept>

namespace trainer::test {
namespace {

constexpr int kThreads = 4;

// Whether each task ran once, and never beside another with the same thread index.
bool runs_each_task_once(ThreadPool& pool, std::size_t count, int depth) {
  std::vector<int> runs(count);
  std::array<std::atomic<bool>, kThreads> is_busy{};
  pool.run(count, [&](std::size_t task) {
    std::atomic<bool>& own = is_busy.at(ThreadPool::own_index());
    if (!own.exchange(true) && (depth == 0 || runs_each_task_once(pool, 2, depth - 1))) ++runs[task];
    own = false;
  });
  return std::ranges::all_of(runs, [](int run_count) { return run_count == 1; });
}

TEST_CASE("pool_runs_each_task_once_for_several_callers_at_any_depth") {
  ThreadPool pool(kThreads);
  const int depth = GENERATE(0, 9);
  const auto call_often = [&] {
    bool is_right = true;
    for (std::size_t call = 0; call < (depth == 0 ? 2000 : 4); ++call)
      is_right &= runs_each_task_once(pool, call % 40, depth);
    return is_right;
  };
  std::future<bool> other = std::async(std::launch::async, call_often);
  CHECK(call_often());
  CHECK(other.get());
}

TEST_CASE("pool_wakes_sleeping_threads_and_a_sleeping_caller") {
  constexpr std::chrono::milliseconds kLong{10};
  ThreadPool pool(kThreads);
  std::this_thread::sleep_for(kLong);
  std::latch all_started(kThreads);
  std::vector<int> finished(kThreads);
  pool.run(kThreads, [&](std::size_t /*task*/) {
    all_started.arrive_and_wait();
    if (ThreadPool::own_index() != 0) std::this_thread::sleep_for(kLong);
    ++finished[ThreadPool::own_index()];
  });
  CHECK(finished == std::vector<int>(kThreads, 1));
}

TEST_CASE("pool_rethrows_a_task's_exception_and_stays_usable") {
  ThreadPool pool(kThreads);
  const auto fail_often = [](std::size_t task) {
    if (task % 7 == 6) throw std::runtime_error("unlucky");
  };
  CHECK_THROWS_WITH(pool.run(100, fail_often), "unlucky");
  CHECK(runs_each_task_once(pool, 100, 0));
}

}  // namespace
}  // namespace trainer::test
