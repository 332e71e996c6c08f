// A team whose members are threads of this process. The first is the caller of run(); the others last as long as the
// team.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "engine/base/team.h"

namespace trainer::cluster {

class Threads {
 public:
  explicit Threads(std::size_t count);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  // Member `rank`'s view of the team. Only that member's task may exchange through it.
  [[nodiscard]] Team& team(std::size_t rank) { return members_[rank]; }

  // Runs task(0) .. task(count - 1) side by side. The first failure ends the waits of the others, and is rethrown,
  // by every later call too.
  void run(const std::function<void(std::size_t)>& task);

 private:
  class Member final : public Team {
   public:
    Member(Threads& threads, std::size_t rank) : threads_(threads), rank_(rank) {}

    [[nodiscard]] std::size_t rank() const override { return rank_; }
    [[nodiscard]] std::size_t size() const override { return threads_.members_.size(); }
    std::vector<std::string_view> exchange(std::span<const std::string_view> parts) override;

   private:
    Threads& threads_;
    std::size_t rank_;
    // [parity][receiver]. Exchanges alternate between the two, so a member may fill one while others read the other.
    std::array<std::vector<std::string>, 2> outboxes_;
    std::size_t parity_ = 0;
  };

  void serve(std::size_t rank);
  void run_task(std::size_t rank);
  void wait_for_all();
  void end_threads();
  template <typename Change>
  void announce(const Change& change);
  template <typename Condition>
  void await(const Condition& is_met);

  std::deque<Member> members_;
  std::mutex mutex_;  // held for every change of the following
  std::condition_variable changed_;
  const std::function<void(std::size_t)>* task_ = nullptr;  // null tells the threads to end
  std::atomic<std::size_t> run_count_ = 0;
  std::atomic<std::size_t> busy_count_ = 0;
  std::atomic<std::size_t> arrival_count_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace trainer::cluster
