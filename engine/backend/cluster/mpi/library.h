// The MPI that suits a launcher, loaded at run time, so that the program builds and starts without any.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/backend/cluster/mpi/launch.h"

struct TrainerMpi;

namespace trainer::cluster {

// Among the ranks that the launcher started. Any thread may call it.
class Mpi {
 public:
  using Request = std::uint64_t;

  // Starts MPI. A kUsage fault with the remedy, unless it then has all of the launcher's processes.
  explicit Mpi(const Launch& launch);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // These two only start a transfer.
  [[nodiscard]] Request send(std::string_view bytes, int to, int tag) const;
  [[nodiscard]] Request receive(std::span<char> bytes, int from, int tag) const;
  // Removes those that are done, and says whether all were.
  bool settle(std::vector<Request>& requests) const;

  struct Arrival {
    int from;
    std::size_t size_bytes;
  };
  static constexpr int kAnyRank = -1;
  // The next message, if it has begun to arrive.
  [[nodiscard]] std::optional<Arrival> probe(int from, int tag) const;

  void finish() const;
  // Asks the launcher to end every rank, this one too.
  void abort(int exit_code) const;

 private:
  const TrainerMpi* calls_ = nullptr;
  mutable std::mutex mutex_;
  int rank_ = 0;
  int size_ = 0;
};

enum Tag : std::uint8_t { kExchangeTag, kFinishTag, kFailureTag, kPulseTag };

}  // namespace trainer::cluster
