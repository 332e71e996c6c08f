// A shard whose bins stay on the device. It partitions lists of entries as the lone grower does, and the host keeps
// each node's range in them.
#include <map>

#include "engine/backend/vulkan/grow/device_shard.h"
#include "engine/backend/vulkan/grow/shard.h"

namespace trainer::vulkan {
namespace {

// The uvec2 of Growth::ranges.
struct EntryRange {
  u32 first;
  u32 end;
};

using NodeName = std::pair<u32, u32>;        // its tree and number
using NodeRanges = std::vector<EntryRange>;  // by block

class ResidentShard final : public DeviceShard {
 public:
  ResidentShard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning)
      : DeviceShard(rows, plan, tuning),
        summing_(rows.device),
        splitting_and_summing_(rows.device),
        placing_{compute::Graph(rows.device), compute::Graph(rows.device)} {
    for (compute::Graph* graph : {&summing_, &splitting_and_summing_}) {
      add_arrival(*graph);
      if (graph != &summing_) stages().add_partition(*graph, kSplitting);
      stages().add_histograms(*graph, kSumming);
      add_departure(*graph);
    }
    for (const bool sums_leaves : {false, true}) {
      compute::Graph& graph = placing_.at(sums_leaves ? 1 : 0);
      add_arrival(graph);
      for (const std::vector<BlockWork>& blocks : stages().work().sets) {
        for (const BlockWork& block : blocks) stages().add_place(graph, block, sums_leaves);
      }
      if (sums_leaves) add_departure(graph);
    }
  }

  // One run, unless the wave is too large for the workspace.
  CellParts wave(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) override {
    const std::size_t most_splits = std::size_t{growth().tree_count} * growth().wave_size;
    const auto is_child = [&](const ShardNode& node) { return !ranges_.contains({node.tree, node.number}); };
    if (splits.size() > most_splits || !std::ranges::all_of(nodes, is_child)) {
      for (; !splits.empty(); splits = splits.subspan(min(most_splits, splits.size()))) {
        run(splits.first(min(most_splits, splits.size())), {});
      }
    }
    return in_runs(nodes.size(), most_summands(), [&](std::size_t first, std::size_t count) {
      return run(std::exchange(splits, {}), nodes.subspan(first, count));
    });
  }

 private:
  // The nodes of one run, numbered afresh: the splits, then their children, or else the nodes to sum.
  using RunRanges = std::vector<NodeRanges>;

  void start_trees(std::span<const u32> bag_rows) override {
    ranges_.clear();
    for (std::size_t i = 0; i < bag_rows.size(); ++i) ranges_[{i % growth().tree_count, 0}].push_back({0, bag_rows[i]});
  }

  void run_refine(u32 round, std::span<const Census> /*censuses*/) override {
    compute::Graph graph(stages().device());
    add_arrival(graph);
    stages().add_refine(graph, round);
    add_departure(graph);
    graph.run();
  }

  void run_places(std::span<const BinnedTree> /*trees*/, bool sums_leaves) override {
    placing_.at(sums_leaves ? 1 : 0).run();
  }

  // Every block runs every work item, so a node's items follow from its rows in the mean block.
  [[nodiscard]] u32 rows_per_block(const NodeRanges& ranges) const {
    u64 rows = 0;
    for (const EntryRange& range : ranges) rows += range.end - range.first;
    return parts_of(rows, growth().block_count);
  }

  [[nodiscard]] u64 range_address(u32 block, std::size_t node) const {
    return growth().ranges +
           (std::size_t{block} * growth().tree_count * growth().node_capacity + node) * sizeof(EntryRange);
  }

  // What partition.comp needs of splits that have no route.
  void send_unrouted(std::span<const ShardSplit> splits) {
    if (std::ranges::all_of(splits, [&](const ShardSplit& split) { return route_of(split).column != kNone; })) return;
    std::vector<u32> left_bins(splits.size() * growth().category_words);
    for (std::size_t i = 0; i < splits.size(); ++i) {
      std::ranges::copy(splits[i].left_bins, left_bins.data() + i * growth().category_words);
    }
    ferry().send(growth().node_bins, left_bins);
  }

  RunRanges send_splits(std::span<const ShardSplit> splits) {
    RunRanges ranges;
    for (const ShardSplit& split : splits) ranges.push_back(ranges_.at({split.node.tree, split.node.number}));
    std::vector<WaveChild> children;
    std::vector<WorkItem> items;
    for (u32 i = 0; i < splits.size(); ++i) {
      add_items(items, 2 * i, parts_of(rows_per_block(ranges[i]), growth().partition_rows));
      const Route route = route_of(splits[i]);
      for (const auto start : {&EntryRange::first, &EntryRange::end}) {
        WaveChild& child = children.emplace_back();
        child.node = static_cast<u32>(ranges.size());
        child.flags = kChildMayGrow;
        child.parent = i;
        child.tree = splits[i].node.tree;
        child.depth = splits[i].node.depth + 1;
        child.feature = splits[i].feature;
        child.choice = splits[i].choice;
        child.route_column = route.column;
        child.route_test = route.test;
        for (EntryRange& range : ranges.emplace_back(NodeRanges(ranges[i]))) range = {range.*start, range.*start};
      }
    }
    send_work(kSplitting, children, items);
    send_unrouted(splits);
    return ranges;
  }

  // A child's rows here are not known yet, and are taken to be the share of its parent's that they are over all shards.
  std::vector<Summand> list_summands(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes,
                                     RunRanges& ranges) const {
    std::map<NodeName, u32> children;
    for (u32 i = 0; i < 2 * splits.size(); ++i)
      children[{splits[i / 2].node.tree, splits[i / 2].left_child + i % 2}] = i;
    std::vector<Summand> summands;
    for (const ShardNode& node : nodes) {
      if (splits.empty()) {
        const NodeRanges& own = ranges.emplace_back(ranges_.at({node.tree, node.number}));
        summands.push_back({node.tree, node.depth, static_cast<u32>(ranges.size() - 1), rows_per_block(own)});
        continue;
      }
      const u32 child = children.at({node.tree, node.number});
      const u64 rows =
          u64{rows_per_block(ranges[child / 2])} * node.row_count / max(1U, splits[child / 2].node.row_count);
      summands.push_back({node.tree, node.depth, static_cast<u32>(splits.size() + child), rows});
    }
    return summands;
  }

  // If there are splits, `nodes` are among their children.
  std::span<const Cell> run(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) {
    RunRanges ranges = splits.empty() ? RunRanges() : send_splits(splits);
    const compute::Ferry::Receipt<Cell> cells = send_summands(list_summands(splits, nodes, ranges));
    std::vector<compute::Ferry::Receipt<EntryRange>> children;
    for (u32 block = 0; block < growth().block_count; ++block) {
      std::vector<EntryRange> own(ranges.size());
      std::ranges::transform(ranges, own.begin(), [&](const NodeRanges& node) { return node[block]; });
      ferry().send(range_address(block, 0), own);
      children.push_back(ferry().fetch<EntryRange>(range_address(block, splits.size()), 2 * splits.size()));
    }
    ferry().load();
    (splits.empty() ? summing_ : splitting_and_summing_).run();
    for (const auto& receipt : children) {
      for (u32 i = 0; const EntryRange& range : ferry().read(receipt)) {
        ranges_[{splits[i / 2].node.tree, splits[i / 2].left_child + i % 2}].push_back(range);
        ++i;
      }
    }
    return ferry().read(cells);
  }

  compute::Graph summing_;
  compute::Graph splitting_and_summing_;
  std::array<compute::Graph, 2> placing_;  // without and with the leaves' sums
  std::map<NodeName, NodeRanges> ranges_;
};

}  // namespace

std::unique_ptr<Shard> make_resident_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning) {
  return std::make_unique<ResidentShard>(rows, plan, tuning);
}

}  // namespace trainer::vulkan
