#include "engine/backend/vulkan/lane.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

namespace trainer::vulkan {
namespace {

constexpr std::size_t kMostJoinedGraphs = 128;

}  // namespace

struct Lane::Convoy {
  std::mutex mutex;
  std::vector<Lane*> lanes;
  // By the revisions and places of their parts.
  std::map<std::vector<u64>, compute::Graph> joined;
  // One count for all lanes, so that few different graphs are joined.
  std::array<u32, 16> recent_waves{};
  std::size_t round_count = 0;
};

Lane::Lane(compute::Device device) : Lane(std::move(device), std::make_shared<Convoy>()) {}

Lane::Lane(compute::Device device, std::shared_ptr<Convoy> convoy)
    : device_(std::move(device)), convoy_(std::move(convoy)) {
  const std::lock_guard lock(convoy_->mutex);
  convoy_->lanes.push_back(this);
}

std::unique_ptr<Lane> Lane::sibling() const { return std::unique_ptr<Lane>(new Lane(device_, convoy_)); }

Lane::~Lane() {
  const std::lock_guard lock(convoy_->mutex);
  std::erase(convoy_->lanes, this);
}

void Lane::submit(compute::Graph& graph) {
  submit_aside(graph);
  if (holds_) next_barrier_ += graph.barrier_count() + 1;
}

void Lane::submit_aside(compute::Graph& graph) {
  if (holds_) {
    held_.push_back({&graph, next_barrier_});
  } else {
    last_ = graph.submit();
  }
}

void Lane::send(std::span<Lane* const> lanes) {
  std::vector<Held> parts;
  std::vector<u64> key;
  for (Lane* lane : lanes) {
    for (const Held& part : std::exchange(lane->held_, {})) {
      parts.push_back(part);
      key.insert(key.end(), {part.graph->revision(), part.first_barrier});
    }
    lane->next_barrier_ = 0;
  }
  compute::Ticket ticket = 0;
  if (!parts.empty()) {
    const std::lock_guard lock(convoy_->mutex);
    if (convoy_->joined.size() > kMostJoinedGraphs) convoy_->joined.clear();
    const auto [found, is_new] = convoy_->joined.try_emplace(std::move(key), device_);
    for (std::size_t i = 0; is_new && i < parts.size(); ++i) {
      found->second.add_beside(*parts[i].graph, parts[i].first_barrier);
    }
    ticket = found->second.submit();
  }
  for (Lane* lane : lanes) {
    if (std::exchange(lane->holds_, false)) lane->last_ = max(lane->last_, ticket);
  }
}

void Lane::send_convoy() {
  u32 waves = 0;
  for (Lane* lane : convoy_->lanes) waves = max(waves, std::exchange(lane->noted_waves_, 0));
  if (waves != 0) convoy_->recent_waves[convoy_->round_count++ % convoy_->recent_waves.size()] = waves;
  send(convoy_->lanes);
}

void Lane::wait() {
  if (!held_.empty()) send(std::array{this});
  device_.wait(last_);
}

void Lane::forget() {
  held_.clear();
  next_barrier_ = 0;
  holds_ = false;
  const std::lock_guard lock(convoy_->mutex);
  convoy_->joined.clear();
}

u32 Lane::usual_waves() const {
  auto counts = convoy_->recent_waves;
  std::ranges::sort(counts, std::greater());
  return counts.at(min(convoy_->round_count, counts.size()) / 4);
}

}  // namespace trainer::vulkan
