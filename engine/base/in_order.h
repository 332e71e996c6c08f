// A parallel loop whose failure does not depend on the threads.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "engine/base/error.h"
#include "engine/base/parallel.h"

namespace trainer {

// Like parallel_for, but of several Errors it rethrows the lowest task's, so the first fault in a file is named.
inline void parallel_in_order(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::mutex mutex;
  std::atomic<std::size_t> lowest_failed = count;
  std::exception_ptr failure;
  parallel_for(count, [&](std::size_t index) {
    try {
      if (index < lowest_failed) task(index);
    } catch (const Error&) {
      const std::lock_guard lock(mutex);
      if (index > lowest_failed) return;
      lowest_failed = index;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace trainer
