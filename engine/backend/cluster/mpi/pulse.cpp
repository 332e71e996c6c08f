#include "engine/backend/cluster/mpi/pulse.h"

#include <chrono>

#include "engine/base/context.h"

namespace trainer::cluster {

Pulse::Pulse(const Mpi& mpi) : mpi_(mpi), silences_(mpi.size()), farewells_(mpi.size()) {
  thread_ = std::thread(in_this_job([this, stop = stopping_.get_future()] {
    while (true) {
      beat({});
      // MPI moves messages only inside its calls, and a new connection takes several.
      for (int look = 0; look < kLooks; ++look) {
        if (stop.wait_for(std::chrono::milliseconds(1000 / kLooks)) == std::future_status::ready) return;
        listen();
      }
    }
  }));
}

Pulse::~Pulse() { end_thread(); }

void Pulse::end_thread() {
  if (!thread_.joinable()) return;
  stopping_.set_value();
  thread_.join();
}

void Pulse::beat(std::string_view message) {
  for (int rank = 0; rank < mpi_.size(); ++rank) {
    if (rank == mpi_.rank()) continue;
    requests_.push_back(mpi_.send(message, rank, kPulseTag));
    ++silences_[rank];
  }
}

// A farewell is the one message that is not empty.
void Pulse::listen() {
  while (const std::optional<Mpi::Arrival> arrival = mpi_.probe(Mpi::kAnyRank, kPulseTag)) {
    requests_.push_back(mpi_.receive({&farewells_[arrival->from], arrival->size_bytes}, arrival->from, kPulseTag));
    silences_[arrival->from] = 0;
    farewell_count_ += static_cast<int>(arrival->size_bytes);
  }
  mpi_.settle(requests_);
}

std::optional<int> Pulse::silent_rank(double seconds) const {
  for (int rank = 0; rank < mpi_.size(); ++rank) {
    if (silences_[rank] > seconds + 1) return rank;
  }
  return std::nullopt;
}

void Pulse::stop() {
  end_thread();
  beat(".");
}

bool Pulse::has_ended() {
  listen();
  return requests_.empty() && farewell_count_ == mpi_.size() - 1;
}

}  // namespace trainer::cluster
