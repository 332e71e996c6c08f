// Loops whose tasks each have a *home*: the thread whose cache should hold their data. Between two cores of a server a
// cache line can take 100 ns, which on a small table is more than a second thread saves.
#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "engine/base/parallel.h"

namespace trainer::cpu {

// The home of item `index` of `count`, where each thread has an equal run of them.
inline std::size_t home_of(std::size_t index, std::size_t count, std::size_t threads) {
  return index * threads / count;
}

// Calls run(0) .. run(count - 1) on up to `threads` threads. Each takes in order the tasks whose home(task) it is, and
// then any that are left.
template <typename Home, typename Run>
void run_at_home(std::size_t count, std::size_t threads, const Home& home, const Run& run) {
  if (threads <= 1 || count <= 1) {
    for (std::size_t task = 0; task < count; ++task) run(task);
    return;
  }
  std::vector<std::atomic<bool>> taken(count);
  parallel_for(std::min(count, threads), [count, flags = taken.data(), &home, &run](std::size_t /*turn*/) {
    const auto own = static_cast<std::size_t>(thread_index());
    for (const bool takes_any : {false, true}) {
      for (std::size_t task = 0; task < count; ++task) {
        if (!takes_any && home(task) != own) continue;
        if (!flags[task].load(std::memory_order_relaxed) && !flags[task].exchange(true)) run(task);
      }
    }
  });
}

// As parallel_ranges, in a few equal pieces for each thread, of at least `least`. Like shares of any two counts have
// the same home.
template <typename Run>
void run_shares(std::size_t count, std::size_t least, const Run& run) {
  constexpr std::size_t kMostPiecesPerThread = 8;
  if (count == 0) return;
  const auto threads = static_cast<std::size_t>(thread_count());
  const std::size_t most = std::max<std::size_t>(1, count / least);
  const std::size_t pieces = most < threads ? most : std::min(most / threads, kMostPiecesPerThread) * threads;
  run_at_home(
      pieces, threads, [=](std::size_t piece) { return home_of(piece, pieces, threads); },
      [&](std::size_t piece) { run(count * piece / pieces, count * (piece + 1) / pieces); });
}

}  // namespace trainer::cpu
