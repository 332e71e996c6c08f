// The worker threads of the calling thread's job (context.h). No result may depend on their number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace trainer {

// 0 takes the cores this process may use, container quota included.
void set_thread_count(int count);
int thread_count();
// Inside a parallel_for task: a number below thread_count() that no other running task of that call has.
int thread_index();

// Runs task(0) .. task(count - 1) in any order and rethrows one of their exceptions.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

// Runs task(begin, end) over [0, count) in pieces of `grain`.
template <typename Task>
void parallel_ranges(std::size_t count, std::size_t grain, const Task& task) {
  parallel_for((count + grain - 1) / grain,
               [&](std::size_t piece) { task(piece * grain, std::min(count, (piece + 1) * grain)); });
}

}  // namespace trainer
