// How a run's graphs reach the device. A small table's round is dozens of short steps with a barrier after each, and
// leaves most of the device idle. So the graphs of a round are held back and sent as one, and those of runs that train
// side by side share its barriers:
//
//   run 1: | gradients | quantize | begin | histogram | search | select | ..
//                      | metrics  |
//   run 2: | gradients | quantize | begin | histogram | search | select | ..
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/compute/graph.h"
#include "shaders/common/portable.h"

namespace trainer::vulkan {

// One run's submissions, for one thread at a time. Without hold(), each goes to the device at once.
class Lane {
 public:
  explicit Lane(compute::Device device);
  // Another lane of the same convoy.
  [[nodiscard]] std::unique_ptr<Lane> sibling() const;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  // Keeps the following graphs until wait() or send_convoy(). They must not change meanwhile, and the run must not use
  // the device in any other way.
  void hold() { holds_ = true; }
  void submit(compute::Graph& graph);
  // For a graph that is independent of those held after it.
  void submit_aside(compute::Graph& graph);
  // Sends what all lanes of the convoy hold. No other thread may be using one.
  void send_convoy();
  // For all that this lane was given.
  void wait();
  // Call before destroying a graph that it was given.
  void forget();

  // The waves that sufficed for three in four of the convoy's recent rounds; 0 before the first.
  [[nodiscard]] u32 usual_waves() const;
  void note_waves(u32 count) { noted_waves_ = count; }

 private:
  struct Convoy;
  struct Held {
    const compute::Graph* graph;
    std::size_t first_barrier;
  };

  Lane(compute::Device device, std::shared_ptr<Convoy> convoy);
  void send(std::span<Lane* const> lanes);

  compute::Device device_;
  std::shared_ptr<Convoy> convoy_;
  std::vector<Held> held_;
  std::size_t next_barrier_ = 0;
  bool holds_ = false;
  compute::Ticket last_ = 0;
  u32 noted_waves_ = 0;
};

}  // namespace trainer::vulkan
