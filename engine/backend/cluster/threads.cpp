#include "engine/backend/cluster/threads.h"

#include <chrono>
#include <utility>

#include "engine/base/context.h"

namespace trainer::cluster {

template <typename Change>
void Threads::announce(const Change& change) {
  {
    const std::lock_guard lock(mutex_);
    change();
  }
  changed_.notify_all();
}

// A sleeping thread takes as long to wake as a small wave takes to run, so short waits stay awake.
template <typename Condition>
void Threads::await(const Condition& is_met) {
  const auto bedtime = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!is_met() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
  if (is_met()) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, is_met);
}

Threads::Threads(std::size_t count) {
  for (std::size_t rank = 0; rank < count; ++rank) members_.emplace_back(*this, rank);
  try {
    for (std::size_t rank = 1; rank < count; ++rank) threads_.emplace_back(in_this_job([this, rank] { serve(rank); }));
  } catch (...) {
    end_threads();
    throw;
  }
}

Threads::~Threads() { end_threads(); }

void Threads::end_threads() {
  announce([&] {
    task_ = nullptr;
    ++run_count_;
  });
  for (std::thread& thread : threads_) thread.join();
}

std::vector<std::string_view> Threads::Member::exchange(std::span<const std::string_view> parts) {
  const std::size_t parity = std::exchange(parity_, 1 - parity_);
  outboxes_[parity].resize(size());
  for (std::size_t member = 0; member < size(); ++member) {
    if (member != rank_) outboxes_[parity][member] = parts[member];
  }
  threads_.wait_for_all();
  std::vector<std::string_view> received;
  for (const Member& sender : threads_.members_) {
    received.push_back(&sender == this ? parts[rank_] : sender.outboxes_[parity][rank_]);
  }
  return received;
}

void Threads::wait_for_all() {
  std::size_t all = 0;
  announce([&] { all = (arrival_count_++ / members_.size() + 1) * members_.size(); });
  await([&] { return arrival_count_ >= all || has_failed_; });
  if (has_failed_) std::rethrow_exception(failure_);
}

void Threads::run_task(std::size_t rank) {
  try {
    (*task_)(rank);
  } catch (...) {
    announce([&] {
      if (!has_failed_) failure_ = std::current_exception();
      has_failed_ = true;
    });
  }
  announce([&] { --busy_count_; });
}

void Threads::serve(std::size_t rank) {
  for (std::size_t done_count = 0;; ++done_count) {
    await([&] { return run_count_ > done_count; });
    if (task_ == nullptr) return;
    run_task(rank);
  }
}

void Threads::run(const std::function<void(std::size_t)>& task) {
  if (has_failed_) std::rethrow_exception(failure_);
  announce([&] {
    task_ = &task;
    busy_count_ = members_.size();
    ++run_count_;
  });
  run_task(0);
  await([&] { return busy_count_ == 0; });
  if (has_failed_) std::rethrow_exception(failure_);
}

}  // namespace trainer::cluster
