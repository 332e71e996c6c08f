// The team of the processes that mpirun or Slurm started.
//
// A rank that fails tells the leader, whose next wait then throws that failure. So the leader alone saves the
// checkpoint, prints the message and ends the job.
#pragma once

#include <sched.h>

#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/backend/cluster/mpi/pulse.h"
#include "engine/base/team.h"

namespace trainer::cluster {

// What one rank has sent to the others.
struct Traffic {
  std::uint64_t exchange_count = 0;
  std::uint64_t sent_bytes = 0;
};

class Ranks final : public Team {
 public:
  // A kUsage fault unless it can join all the others. The leader's long waits end when its job is asked to stop.
  explicit Ranks(const Launch& launch);
  // A wait fails once any rank has been silent for this long. 0: the default.
  void set_timeout(double seconds);

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return members_.size(); }
  std::vector<std::string_view> exchange(std::span<const std::string_view> parts) override;

  // Among the ranks on this machine.
  [[nodiscard]] std::size_t local_rank() const { return local_rank_; }
  // The ranks, this one included, that may run on this rank's cores.
  [[nodiscard]] int core_sharer_count() const { return core_sharer_count_; }

  // Since the last call.
  Traffic take_traffic() { return std::exchange(traffic_, {}); }

  // The team goes on without the ranks that do not stay, which may then only finish or fail. The leader must stay.
  // Frees the memory of earlier exchanges.
  void regroup(bool stays);

  // Waits until every rank has finished, and shuts MPI down.
  void finish();
  // Returns at once on the leader. Elsewhere it returns only if the leader has not ended the job in good time.
  void tell_leader(int exit_code, std::string_view message) const;
  // Asks the launcher to end every rank, this one too.
  void abort(int exit_code) const { mpi_.abort(exit_code); }

 private:
  struct Seat {
    std::array<char, 256> host{};
    cpu_set_t cores{};
  };

  void find_neighbours();
  std::vector<std::string_view> exchange_under(int tag, std::span<const std::string_view> parts);
  void wait_until(const std::function<bool()>& is_over) const;
  void throw_any_failure() const;

  Mpi mpi_;
  Pulse pulse_;
  double timeout_seconds_;
  std::vector<Seat> seats_;   // as MPI numbers them
  std::vector<int> members_;  // as MPI numbers them
  std::size_t rank_;
  std::vector<std::string> inboxes_;  // by member; they only grow
  Traffic traffic_;
  std::size_t local_rank_ = 0;
  int core_sharer_count_ = 0;
  bool has_own_core_ = false;
};

}  // namespace trainer::cluster
