#include "engine/backend/cluster/threads.h"

#include <thread>
#include <utility>

#include "engine/base/context.h"

namespace trainer::cluster {

Threads::Threads(std::size_t count) {
  for (std::size_t rank = 0; rank < count; ++rank) members_.emplace_back(*this, rank);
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
  std::unique_lock lock(mutex_);
  const std::size_t all = (arrival_count_ / members_.size() + 1) * members_.size();
  if (++arrival_count_ == all) changed_.notify_all();
  changed_.wait(lock, [&] { return arrival_count_ >= all || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Threads::note_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

void Threads::run(const std::function<void(std::size_t)>& task) {
  std::vector<std::jthread> others;
  const auto guard = [this](const auto& work) {
    try {
      work();
    } catch (...) {
      note_failure();
    }
  };
  guard([&] {
    for (std::size_t rank = 1; rank < members_.size(); ++rank)
      others.emplace_back(in_this_job([&, rank] { guard([&] { task(rank); }); }));
    task(0);
  });
  others.clear();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace trainer::cluster
