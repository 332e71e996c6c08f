// Builds the scorer's graphs. Taking a tensor's address declares its use, and new kernels compile side by side.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "engine/backend/vulkan/lane.h"
#include "engine/compute/graph.h"
#include "engine/compute/product.h"
#include "shaders/score/params.h"

namespace trainer::vulkan {

inline u32 groups_for(std::size_t count, u32 per_group = kScoreThreads) {
  return static_cast<u32>((count + per_group - 1) / per_group);
}

// Graphs, with work for the host between them.
class Sequence {
 public:
  explicit Sequence(const compute::Device& device) { graphs_.emplace_back(device); }

  // These wait for every graph but the last.
  void submit(Lane& lane) { lane.submit(run_to_last(lane)); }
  void submit_aside(Lane& lane) { lane.submit_aside(run_to_last(lane)); }

 private:
  friend class Steps;

  compute::Graph& run_to_last(Lane& lane);

  std::vector<compute::Graph> graphs_;
  std::vector<std::function<void()>> host_work_;
};

class Steps {
 public:
  explicit Steps(compute::Device device) : device_(std::move(device)) {}

  // The address, for the parameters of the next dispatch.
  u64 reads(const compute::Buffer& buffer);
  u64 writes(const compute::Buffer& buffer);
  void uses(const compute::Access& access);

  // Workgroups beyond the device's limit along x fold into z.
  template <typename Params>
  void dispatch(const char* name, compute::KernelSpec kernel, const Params& params, compute::Groups groups) {
    add_dispatch(name, std::move(kernel), params, groups);
  }
  void clear(const char* name, const compute::Buffer& target);
  void copy(const char* name, const compute::Buffer& source, const compute::Buffer& target);
  void product(const char* name, const compute::MatrixProduct& matrices);
  void on_host(std::function<void()> work);

  [[nodiscard]] Sequence sequence() const;

 private:
  void add_dispatch(const char* name, compute::KernelSpec kernel, compute::Params params, compute::Groups groups);

  compute::Device device_;
  compute::Access next_access_;
  std::vector<compute::KernelSpec> kernels_;
  std::vector<std::function<void(Sequence&)>> steps_;
};

}  // namespace trainer::vulkan
