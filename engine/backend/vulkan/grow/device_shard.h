// What a Vulkan device's two kinds of Shard have in common. The host plans the waves that select.comp plans for a lone
// device, and the same kernels run them. Each call is one run of a graph, with a ferry at both ends.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/backend/vulkan/grow/stages.h"
#include "engine/compute/ferry.h"
#include "engine/grow/shard.h"
#include "shaders/grow/route.h"

namespace trainer::vulkan {

class DeviceShard : public Shard {
 public:
  DeviceShard(const DeviceShard&) = delete;
  DeviceShard& operator=(const DeviceShard&) = delete;
  ~DeviceShard() override;

  void begin() final;
  std::vector<GradientPair> largest() final;
  std::vector<Census> plant(u32 round, std::span<const GradientPair> largest) final;
  std::vector<Cell> refine(std::span<const Census> censuses) final;
  void place_rows(std::span<const BinnedTree> trees) final;
  std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees) final;

 protected:
  // The uvec2 of Growth's work items.
  struct WorkItem {
    u32 child;
    u32 part;
  };

  // A node to sum.
  struct Summand {
    u32 tree;
    u32 depth;
    u32 range;       // its number in Growth::ranges
    u64 block_rows;  // those that it is thought to have in the mean block
  };

  // The parities of Growth's arrays that the two halves of a wave use.
  static constexpr u32 kSplitting = 0;
  static constexpr u32 kSumming = 1;

  DeviceShard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);

  // These two run their graph with the ferry loaded. After a plant, `bag_rows` has the root's rows [block][tree].
  virtual void run_places(std::span<const BinnedTree> trees, bool sums_leaves) = 0;
  virtual void run_refine(u32 round, std::span<const Census> censuses) = 0;
  virtual void start_trees(std::span<const u32> bag_rows) = 0;

  void add_arrival(compute::Graph& graph) const { ferry_.add_arrival(graph, ferried_); }
  void add_departure(compute::Graph& graph) const { ferry_.add_departure(graph, ferried_); }
  void add_to_ferried(const compute::Buffer& buffer) { ferried_.push_back(buffer); }

  // Sends the children and work items of one half of a wave.
  void send_work(u32 parity, std::span<const WaveChild> children, std::span<const WorkItem> items);
  // Plans the histograms of at most most_summands() nodes.
  compute::Ferry::Receipt<Cell> send_summands(std::span<const Summand> summands);
  [[nodiscard]] std::size_t most_summands() const;

  // Gathers the histograms of a wave from sum(first node, count), which is one run. With one run, nothing is copied.
  CellParts in_runs(std::size_t node_count, std::size_t most,
                    const std::function<std::span<const Cell>(std::size_t, std::size_t)>& sum);

  static void add_items(std::vector<WorkItem>& items, u32 child, u32 part_count);
  [[nodiscard]] Route route_of(const ShardSplit& split) const;

  [[nodiscard]] const Stages& stages() const { return stages_; }
  [[nodiscard]] const Growth& growth() const { return stages_.work().growth; }
  [[nodiscard]] compute::Ferry& ferry() { return ferry_; }

 private:
  void send_rules();

  Stages stages_;
  Lane& lane_;
  compute::Ferry ferry_;
  std::vector<compute::Buffer> ferried_;
  compute::Tensor<GradientPair> largest_;
  compute::Tensor<GradientPair> largest_on_host_;
  compute::Graph reading_largest_;
  bool has_begun_ = false;
  WaveSize wave_size_;
  u32 round_ = 0;
  std::vector<TreeRules> rules_;
  std::vector<Cell> gathered_;
};

}  // namespace trainer::vulkan
