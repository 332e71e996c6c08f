#include "engine/backend/vulkan/grow/shard.h"

#include <map>

#include "engine/backend/vulkan/grow/stages.h"
#include "shaders/grow/route.h"

namespace trainer::vulkan {
namespace {

// These two are the uvec2 of Growth::ranges and of its work items.
struct EntryRange {
  u32 first;
  u32 end;
};
struct WorkItem {
  u32 child;
  u32 part;
};

// A wave as the host plans it. Its nodes are numbered afresh.
struct HostWave {
  void add_items(u32 child, u32 part_count) {
    for (u32 part = 0; part < part_count; ++part) items.push_back({child, part | (part_count << 16)});
  }

  std::vector<std::vector<EntryRange>> ranges;  // [node][block]
  std::vector<WaveChild> children;
  std::vector<WorkItem> items;
};

class DeviceShard final : public Shard {
 public:
  DeviceShard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning)
      : stages_(rows, plan, tuning),
        work_(stages_.work()),
        growth_(work_.growth),
        largest_(rows.largest),
        wave_size_(work_.wave_sizes.read().front()) {}

  std::vector<GradientPair> largest() override { return largest_.read(); }

  std::vector<Census> plant(u32 round, std::span<const GradientPair> largest) override {
    // The device may still hold the rules of fine trees.
    if (std::ranges::any_of(rules_, &TreeRules::fine)) work_.outcome.upload(std::vector<BinnedTree>(rules_.size()));
    round_ = round;
    largest_.write(largest);
    const auto counts = work_.array<u32>(growth_.root_counts);
    const auto censuses = work_.array<Census>(growth_.censuses);
    counts.fill(0);
    censuses.fill(0);
    run([&](compute::Graph& graph) { stages_.add_quantize(graph, round); });

    const std::vector<u32> bag_rows = counts.read();
    rules_.clear();
    ranges_.clear();
    for (u32 tree = 0; tree < growth_.tree_count; ++tree) {
      rules_.push_back(tree_rules(growth_.rules, largest[tree], round, tree));
      for (u32 block = 0; block < growth_.block_count; ++block) {
        ranges_[{tree, 0}].push_back({0, bag_rows[block * growth_.tree_count + tree]});
      }
    }
    return censuses.read();
  }

  std::vector<Cell> refine(std::span<const Census> censuses) override {
    for (u32 tree = 0; tree < rules_.size(); ++tree)
      rules_[tree] = refined(growth_.rules, rules_[tree], censuses[tree]);
    work_.outcome.upload(std::vector<BinnedTree>(rules_.size()), rules_);
    work_.array<Census>(growth_.censuses).write(censuses);
    const auto totals = work_.array<Cell>(growth_.fine_totals);
    totals.fill(0);
    run([&](compute::Graph& graph) { stages_.add_refine(graph, round_); });
    return totals.read();
  }

  void split(std::span<const ShardSplit> splits) override {
    const std::size_t most = std::size_t{growth_.tree_count} * growth_.wave_size;
    for (std::size_t first = 0; first < splits.size(); first += most) {
      split_wave(splits.subspan(first, std::min(most, splits.size() - first)));
    }
  }

  void sum(std::span<const ShardNode> nodes, std::span<Cell> cells) override {
    const std::size_t most = std::min(work_.slots.size(), std::size_t{2} * growth_.tree_count * growth_.wave_size);
    for (std::size_t first = 0; first < nodes.size(); first += most) {
      sum_wave(nodes.subspan(first, std::min(most, nodes.size() - first)), cells.subspan(first * growth_.cell_count));
    }
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    work_.outcome.upload(trees);
    run([&](compute::Graph& graph) { stages_.add_places(graph, false); });
  }

  std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees) override {
    work_.outcome.upload(trees, rules_);
    run([&](compute::Graph& graph) { stages_.add_places(graph, true); });
    std::vector<std::vector<LeafSums>> sums;
    for (GrownTree& tree : work_.outcome.decode(stages_.layout())) sums.push_back(std::move(tree.leaves));
    return sums;
  }

 private:
  void run(const auto& add_steps) const {
    compute::Graph graph(stages_.device());
    add_steps(graph);
    graph.run();
  }

  [[nodiscard]] const std::vector<EntryRange>& ranges_of(const ShardNode& node) const {
    return ranges_.at({node.tree, node.number});
  }

  // Every block runs every work item, so a node's items follow from its rows in the mean block.
  [[nodiscard]] u32 rows_per_block(const ShardNode& node) const {
    u64 rows = 0;
    for (const EntryRange& range : ranges_of(node)) rows += range.end - range.first;
    return parts_of(rows, growth_.block_count);
  }

  [[nodiscard]] std::size_t range_index(u32 block, std::size_t node) const {
    return std::size_t{block} * growth_.tree_count * growth_.node_capacity + node;
  }

  void upload(const HostWave& wave, u64 items_address) {
    std::vector<EntryRange> ranges(range_index(growth_.block_count - 1, wave.ranges.size()));
    for (std::size_t node = 0; node < wave.ranges.size(); ++node) {
      for (u32 block = 0; block < growth_.block_count; ++block) {
        ranges[range_index(block, node)] = wave.ranges[node][block];
      }
    }
    work_.array<EntryRange>(growth_.ranges).write(ranges);
    work_.array<WaveChild>(growth_.children).write(wave.children);
    work_.array<WorkItem>(items_address).write(wave.items);
    const auto item_count = static_cast<u32>(wave.items.size());
    wave_size_.partition_groups.y = wave_size_.histogram_groups.y = wave_size_.sparse_groups.y = item_count;
    work_.wave_sizes.write({&wave_size_, 1});
  }

  [[nodiscard]] Route route_of(const ShardSplit& split) const {
    const FeatureLayout& feature = stages_.layout().features[split.feature];
    if (!has_routes(feature)) return {kNone, 0};
    return make_route(feature, stages_.layout().columns[feature.first_column].first_cell, split.choice);
  }

  // Split i is node i, and its children follow all the splits.
  void split_wave(std::span<const ShardSplit> splits) {
    HostWave wave;
    std::vector<GrowthNode> parents(splits.size());
    std::vector<u32> left_bins(splits.size() * growth_.category_words);
    for (const ShardSplit& split : splits) wave.ranges.push_back(ranges_of(split.node));
    for (u32 i = 0; i < splits.size(); ++i) {
      const ShardSplit& split = splits[i];
      parents[i].feature = split.feature;
      parents[i].choice = split.choice;
      std::ranges::copy(split.left_bins, left_bins.data() + std::size_t{i} * growth_.category_words);
      wave.add_items(2 * i, parts_of(rows_per_block(split.node), growth_.partition_rows));
      const Route route = route_of(split);
      for (const auto start : {&EntryRange::first, &EntryRange::end}) {
        wave.children.push_back({0, static_cast<u32>(wave.ranges.size()), kChildMayGrow, i, split.node.tree,
                                 split.node.depth + 1, route.column, route.test, 0, 0, 0});
        for (EntryRange& range : wave.ranges.emplace_back(ranges_of(split.node))) range = {range.*start, range.*start};
      }
    }
    upload(wave, growth_.partition_items);
    work_.array<GrowthNode>(growth_.nodes).write(parents);
    if (!left_bins.empty()) work_.array<u32>(growth_.node_bins).write(left_bins);
    run([&](compute::Graph& graph) { stages_.add_partition(graph, 0); });

    const std::vector<EntryRange> ranges = work_.array<EntryRange>(growth_.ranges).read();
    for (u32 child = 0; child < wave.children.size(); ++child) {
      const ShardSplit& split = splits[child / 2];
      std::vector<EntryRange>& kept = ranges_[{split.node.tree, split.left_child + child % 2}];
      kept.clear();
      for (u32 block = 0; block < growth_.block_count; ++block) {
        kept.push_back(ranges[range_index(block, wave.children[child].node)]);
      }
    }
  }

  void sum_wave(std::span<const ShardNode> nodes, std::span<Cell> cells) {
    u64 rows = 0;
    for (const ShardNode& node : nodes) rows += rows_per_block(node);
    const u32 item_rows = histogram_item_rows(growth_.histogram_items_plan, parts_of(rows, growth_.tree_count));
    HostWave wave;
    for (u32 i = 0; i < nodes.size(); ++i) {
      wave.ranges.push_back(ranges_of(nodes[i]));
      wave.children.push_back({work_.slots[i].address(), i, kChildBuilt | kChildAccumulates, kNone, nodes[i].tree,
                               nodes[i].depth, kNone, 0, 0, 0, 0});
      wave.add_items(i, parts_of(rows_per_block(nodes[i]), item_rows));
    }
    upload(wave, growth_.histogram_items);

    const std::size_t cell_count = growth_.cell_count;
    while (results_.size() < nodes.size()) {
      results_.emplace_back(stages_.device(), cell_count, "histograms", compute::Placement::kHostReads);
    }
    run([&](compute::Graph& graph) {
      for (u32 i = 0; i < nodes.size(); ++i) graph.fill("histogram", work_.slots[i], 0);
      stages_.add_histograms(graph, 0);
      for (u32 i = 0; i < nodes.size(); ++i) {
        graph.copy("read histograms", work_.slots[i].slice_bytes(0, results_[i].size_bytes()), results_[i]);
      }
    });
    for (u32 i = 0; i < nodes.size() && cell_count != 0; ++i) {
      std::ranges::copy(results_[i].host(), cells.data() + i * cell_count);
    }
  }

  Stages stages_;
  const Workspace& work_;
  const Growth& growth_;
  compute::Tensor<GradientPair> largest_;
  WaveSize wave_size_;
  u32 round_ = 0;
  std::vector<TreeRules> rules_;
  std::map<std::pair<u32, u32>, std::vector<EntryRange>> ranges_;  // by tree and node, then [block]
  std::vector<compute::Tensor<Cell>> results_;
};

}  // namespace

std::unique_ptr<Shard> make_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning) {
  return std::make_unique<DeviceShard>(rows, plan, tuning);
}

}  // namespace trainer::vulkan
