#include "engine/backend/cluster/ranks.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/stop.h"

namespace trainer::cluster {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Most of a wave's waits are shorter than this. Longer ones sleep: a yield on a busy machine costs a whole time slice.
constexpr auto kBusyWait = 1ms;
constexpr auto kLongWait = 100ms;
constexpr auto kLeaderGrace = 10s;
constexpr double kUsualTimeoutSeconds = 60;

std::vector<int> all_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

}  // namespace

Ranks::Ranks(const Launch& launch)
    : mpi_(launch),
      pulse_(mpi_),
      timeout_seconds_(kUsualTimeoutSeconds),
      seats_(mpi_.size()),
      members_(all_ranks(mpi_.size())),
      rank_(mpi_.rank()),
      inboxes_(mpi_.size()) {
  find_neighbours();
}

void Ranks::set_timeout(double seconds) { timeout_seconds_ = seconds > 0 ? seconds : kUsualTimeoutSeconds; }

void Ranks::find_neighbours() {
  Seat own;
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof(own.cores), &own.cores);
  seats_ = concatenate(std::vector{own});
  for (std::size_t other = 0; other < seats_.size(); ++other) {
    if (seats_[other].host != own.host) continue;
    cpu_set_t common;
    CPU_AND(&common, &own.cores, &seats_[other].cores);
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
  std::vector<Mpi::Request> requests;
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
    return awaited.empty() && mpi_.settle(requests);
  });
  return received;
}

void Ranks::wait_until(const std::function<bool()>& is_over) const {
  for (const Clock::time_point start = Clock::now(); !is_over();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kBusyWait && has_own_core_) continue;
    std::this_thread::sleep_for(waited < kLongWait ? 50us : 1ms);
    if (waited < kLongWait) continue;
    if (mpi_.rank() == 0) {
      // When a rank dies, the launcher signals the others, and the leader must stop waiting in time to save its rounds.
      throw_if_stopped();
      throw_any_failure();
    }
    if (const std::optional<int> silent = pulse_.silent_rank(timeout_seconds_)) {
      fail(Fault::kDevice,
           "nothing has come from rank {} on {} for {} s; check that machine and the network, or raise device.timeout",
           *silent, seats_[*silent].host.data(), timeout_seconds_);
    }
  }
}

// A notice is the exit code in one byte, then the message.
void Ranks::throw_any_failure() const {
  const auto arrival = mpi_.probe(Mpi::kAnyRank, kFailureTag);
  if (!arrival) return;
  std::string notice(arrival->size_bytes, '\0');
  std::vector requests{mpi_.receive(notice, arrival->from, kFailureTag)};
  while (!mpi_.settle(requests)) {
    if (pulse_.silent_rank(timeout_seconds_)) return;
    std::this_thread::yield();
  }
  throw Error(static_cast<Fault>(static_cast<unsigned char>(notice.front())), notice.substr(1));
}

void Ranks::tell_leader(int exit_code, std::string_view message) const {
  if (mpi_.rank() == 0) return;
  const std::string notice = fmt::format("{}rank {} on {}: {}", static_cast<char>(exit_code), mpi_.rank(),
                                         seats_[mpi_.rank()].host.data(), message);
  std::vector requests{mpi_.send(notice, 0, kFailureTag)};
  // Later ranks wait longer, so that if the leader is busy, one of them speaks for all.
  const Clock::time_point deadline = Clock::now() + kLeaderGrace + mpi_.rank() * 2s;
  while (!mpi_.settle(requests) && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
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
  pulse_.stop();
  const Clock::time_point deadline = Clock::now() + kLeaderGrace;
  wait_until([&] { return pulse_.has_ended() || Clock::now() > deadline; });
  mpi_.finish();
}

}  // namespace trainer::cluster
