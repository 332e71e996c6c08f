// Tells a rank that is slow from one that is cut off or frozen, for which MPI would wait for ever. On a thread of its
// own, each rank sends all others an empty message every second, however busy it is.
#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "engine/backend/cluster/mpi/library.h"

namespace trainer::cluster {

class Pulse {
 public:
  // `mpi` must outlive it.
  explicit Pulse(const Mpi& mpi);
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;
  ~Pulse();

  // A rank that has sent nothing for longer than this.
  [[nodiscard]] std::optional<int> silent_rank(double seconds) const;

  // For a clean end of MPI: after `stop`, call `has_ended` until no message of any rank is left on its way.
  void stop();
  bool has_ended();

 private:
  static constexpr int kLooks = 5;  // a beat

  void end_thread();
  void beat(std::string_view message);
  void listen();

  const Mpi& mpi_;
  // By rank. Counted in this rank's own beats, so that no time passes while a scheduler has suspended the whole job.
  std::vector<std::atomic<int>> silences_;
  std::vector<Mpi::Request> requests_;
  std::vector<char> farewells_;  // by rank
  int farewell_count_ = 0;
  std::promise<void> stopping_;
  std::thread thread_;
};

}  // namespace trainer::cluster
