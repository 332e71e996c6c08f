// Compiled kernels, kept for the life of the device and cached on disk between runs. Safe from any thread.
#pragma once

#include <volk.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "engine/compute/device.h"
#include "engine/compute/driver/gpu.h"

namespace trainer::compute {

struct Pipeline {
  std::mutex compiling;
  Owned<VkPipeline> handle;
  bool is_stacked = false;
};

class Pipelines {
 public:
  explicit Pipelines(const Gpu& gpu);

  // Every kernel has this one layout: push constants and no descriptors.
  [[nodiscard]] VkPipelineLayout layout() const { return layout_.get(); }
  // One for each spec. New ones are compiled in parallel.
  std::vector<Kernel> get(std::span<const KernelSpec> specs);

 private:
  using Key = std::tuple<std::string, std::string, std::vector<std::uint32_t>>;

  [[nodiscard]] Owned<VkPipeline> compile(const KernelSpec& spec) const;
  void save_cache();

  const Gpu& gpu_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::mutex mutex_;  // guards pipelines_ and saved_bytes_
  std::map<Key, Pipeline> pipelines_;
  std::size_t saved_bytes_ = 0;
};

}  // namespace trainer::compute
