#include "engine/backend/cluster/ranks.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "engine/base/error.h"

namespace trainer::cluster {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

enum Tag : std::uint8_t { kExchangeTag, kFinishTag, kFailureTag };

// Most of a wave's waits are shorter than this. Longer ones sleep: a yield on a busy machine costs a whole time slice.
constexpr auto kBusyWait = 1ms;
constexpr auto kLongWait = 100ms;
constexpr auto kLeaderGrace = 10s;

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

// Slurm's tasks are ranks only if it gave them a way to meet.
int launched_ranks() {
  const bool by_slurm = std::getenv("PMIX_RANK") != nullptr;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (number_in(variable) != 0) return number_in(variable);
  }
  return by_slurm ? number_in("SLURM_STEP_NUM_TASKS") : 1;
}

struct Seat {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

Seat own_seat() {
  Seat seat;
  gethostname(seat.host.data(), seat.host.size() - 1);
  sched_getaffinity(0, sizeof(seat.cores), &seat.cores);
  return seat;
}

std::vector<int> all_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

}  // namespace

bool Ranks::launched() { return launched_ranks() > 1; }

Ranks::Ranks(std::function<void()> on_long_wait)
    : on_long_wait_(std::move(on_long_wait)),
      members_(all_ranks(mpi_.size())),
      rank_(mpi_.rank()),
      inboxes_(mpi_.size()) {
  if (mpi_.size() != launched_ranks()) {
    fail(Fault::kUsage, "{} ranks were launched, but Open MPI finds {}; launch with its own mpirun, or srun --mpi=pmix",
         launched_ranks(), mpi_.size());
  }
  find_neighbours();
}

void Ranks::find_neighbours() {
  const Seat own = own_seat();
  const std::vector<Seat> seats = concatenate(std::vector{own});
  for (std::size_t other = 0; other < seats.size(); ++other) {
    if (seats[other].host != own.host) continue;
    cpu_set_t common;
    CPU_AND(&common, &own.cores, &seats[other].cores);
    local_rank_ += other < rank_ ? 1 : 0;
    core_sharer_count_ += other == rank_ || CPU_COUNT(&common) > 0 ? 1 : 0;
  }
  has_own_core_ = core_sharer_count_ <= CPU_COUNT(&own.cores);
}

std::vector<std::string_view> Ranks::exchange(std::span<const std::string_view> parts) {
  return exchange_under(kExchangeTag, parts);
}

// Messages between two ranks keep their order, so the next one from a member belongs to this exchange.
std::vector<std::string_view> Ranks::exchange_under(int tag, std::span<const std::string_view> parts) {
  std::vector<std::string_view> received(size());
  received[rank_] = parts[rank_];
  std::vector<OpenMpi::Request> requests;
  std::vector<std::size_t> awaited;
  for (std::size_t step = 1; step < size(); ++step) {
    const std::size_t member = (rank_ + step) % size();
    requests.push_back(mpi_.send(parts[member], members_[member], tag));
    awaited.push_back(member);
    traffic_.sent_bytes += parts[member].size();
  }
  ++traffic_.exchange_count;
  const auto starts_to_arrive = [&](std::size_t member) {
    const auto arrival = mpi_.probe(members_[member], tag);
    if (!arrival) return false;
    std::string& inbox = inboxes_[member];
    if (inbox.size() < arrival->size_bytes) inbox.resize(arrival->size_bytes);
    received[member] = {inbox.data(), arrival->size_bytes};
    requests.push_back(mpi_.receive({inbox.data(), arrival->size_bytes}, members_[member], tag));
    return true;
  };
  wait_until([&] {
    std::erase_if(awaited, starts_to_arrive);
    return awaited.empty() && mpi_.done(requests);
  });
  return received;
}

void Ranks::wait_until(const std::function<bool()>& is_over) const {
  for (const Clock::time_point start = Clock::now(); !is_over();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kBusyWait && has_own_core_) continue;
    std::this_thread::sleep_for(waited < kLongWait ? 50us : 1ms);
    if (waited < kLongWait || mpi_.rank() != 0) continue;
    on_long_wait_();
    throw_any_failure();
  }
}

// A notice is the exit code in one byte, then the message.
void Ranks::throw_any_failure() const {
  const auto arrival = mpi_.probe(OpenMpi::kAnyRank, kFailureTag);
  if (!arrival) return;
  std::string notice(arrival->size_bytes, '\0');
  OpenMpi::Request request = mpi_.receive(notice, arrival->from, kFailureTag);
  while (!mpi_.done({&request, 1})) std::this_thread::yield();
  throw Error(static_cast<Fault>(static_cast<unsigned char>(notice.front())), notice.substr(1));
}

void Ranks::tell_leader(int exit_code, std::string_view message) const {
  if (mpi_.rank() == 0) return;
  const std::string notice =
      fmt::format("{}rank {} on {}: {}", static_cast<char>(exit_code), mpi_.rank(), own_seat().host.data(), message);
  OpenMpi::Request request = mpi_.send(notice, 0, kFailureTag);
  // Later ranks wait longer, so that if the leader is busy, one of them speaks for all.
  const Clock::time_point deadline = Clock::now() + kLeaderGrace + mpi_.rank() * 2s;
  wait_until([&] { return mpi_.done({&request, 1}) || Clock::now() > deadline; });
  std::this_thread::sleep_until(deadline);
}

void Ranks::regroup(bool stays) {
  const std::vector<int> staying = concatenate(stays ? std::vector{mpi_.rank()} : std::vector<int>());
  inboxes_ = std::vector<std::string>(inboxes_.size());
  if (!stays) return;
  members_ = staying;
  rank_ = std::ranges::find(members_, mpi_.rank()) - members_.begin();
}

void Ranks::finish() {
  members_ = all_ranks(mpi_.size());
  rank_ = mpi_.rank();
  exchange_under(kFinishTag, std::vector<std::string_view>(size()));
  mpi_.finalize();
}

}  // namespace trainer::cluster
