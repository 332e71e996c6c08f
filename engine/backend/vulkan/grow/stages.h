// The stages of growth as steps of a graph, each over all blocks.
#pragma once

#include "engine/backend/vulkan/grow/kernels.h"
#include "engine/backend/vulkan/grow/workspace.h"
#include "engine/compute/graph.h"

namespace trainer::vulkan {

class Stages {
 public:
  // `rows` must be prepared for the plan's tree count.
  Stages(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);

  [[nodiscard]] const compute::Device& device() const { return device_; }
  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] const Workspace& work() const { return work_; }

  // Of all training blocks, or `only` one.
  void add_quantize(compute::Graph& graph, u32 round, const BlockWork* only = nullptr) const;
  void add_refine(compute::Graph& graph, u32 round, const BlockWork* only = nullptr) const;
  void add_begin(compute::Graph& graph, u32 round) const;

  // These take their sizes from the wave of `parity`. If it is known to be within `most`, they may start sooner.
  void add_partition(compute::Graph& graph, u32 parity, const WaveSize* most = nullptr) const;
  void add_histograms(compute::Graph& graph, u32 parity, const WaveSize* most = nullptr) const;
  // All stages of the wave of this number, counted from the root's.
  void add_wave(compute::Graph& graph, u32 number) const;

  // Notes the leaves of all sets' rows in the finished trees. With `sums_leaves`, the outcome gets their sums and
  // is copied to the host.
  void add_places(compute::Graph& graph, bool sums_leaves, bool sums_are_clear = false) const;

  // The parts of add_histograms and add_places for one block.
  void add_histogram(compute::Graph& graph, const BlockWork& block, u32 parity, const WaveSize* most = nullptr) const;
  void add_place(compute::Graph& graph, const BlockWork& block, bool sums_leaves) const;

 private:
  Stages(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning, const SearchPlan& search);

  [[nodiscard]] std::span<const BlockWork> training_blocks(const BlockWork* only = nullptr) const {
    return only != nullptr ? std::span(only, 1) : work_.sets.front();
  }
  void transpose_bins() const;
  void add_sized(compute::Graph& graph, const char* name, WaveKernel kernel, const BlockWork& block, u32 parity,
                 GroupCounts WaveSize::*stage, const WaveSize* most, std::size_t beside = 0) const;

  compute::Device device_;
  std::shared_ptr<const Layout> layout_;
  GpuTuning tuning_;
  GrowKernels kernels_;
  Workspace work_;
};

}  // namespace trainer::vulkan
