#include "engine/backend/vulkan/grow/device_shard.h"

#include <utility>

namespace trainer::vulkan {
namespace {

// The most histograms of one run, in mapped memory.
constexpr u64 kMostFetchedBytes = 64 << 20;

template <typename T>
std::vector<T> copy_of(std::span<const T> values) {
  return {values.begin(), values.end()};
}

}  // namespace

DeviceShard::DeviceShard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning)
    : stages_(rows, plan, tuning),
      lane_(*rows.lane),
      ferry_(rows.device),
      ferried_(stages_.work().state),
      largest_(rows.largest),
      largest_on_host_(rows.device, largest_.size(), "gradients", compute::Placement::kHostReads),
      reading_largest_(rows.device),
      wave_size_(stages_.work().wave_sizes.read().front()) {
  ferried_.push_back(largest_);
  reading_largest_.copy("transfer", largest_, largest_on_host_);
  // From here on, fetching a histogram clears it.
  compute::Graph clearing(rows.device);
  for (const compute::Buffer& buffer : stages_.work().state) {
    if (std::ranges::count(stages_.work().slots, buffer.address(), &compute::Buffer::address) != 0) {
      clearing.fill("histogram", buffer, 0);
    }
  }
  clearing.submit();
}

DeviceShard::~DeviceShard() { lane_.forget(); }

void DeviceShard::begin() {
  lane_.submit(reading_largest_);
  has_begun_ = true;
}

std::vector<GradientPair> DeviceShard::largest() {
  if (!has_begun_) begin();
  has_begun_ = false;
  lane_.wait();
  return copy_of<GradientPair>(largest_on_host_.host());
}

void DeviceShard::send_rules() {
  std::vector<TreeState> states(rules_.size());
  for (std::size_t tree = 0; tree < states.size(); ++tree) states[tree].rules = rules_[tree];
  ferry_.send(growth().trees, states);
}

std::vector<Census> DeviceShard::plant(u32 round, std::span<const GradientPair> largest) {
  const Growth& growth = this->growth();
  round_ = round;
  rules_.clear();
  for (u32 tree = 0; tree < growth.tree_count; ++tree)
    rules_.push_back(tree_rules(growth.rules, largest[tree], round, tree));
  send_rules();
  const std::size_t root_count = std::size_t{growth.block_count} * growth.tree_count;
  ferry_.send(largest_.address(), largest);
  ferry_.send(growth.censuses, std::vector<Census>(growth.tree_count));
  ferry_.send(growth.root_counts, std::vector<u32>(root_count));
  const auto censuses = ferry_.fetch<Census>(growth.censuses, growth.tree_count);
  const auto bag_rows = ferry_.fetch<u32>(growth.root_counts, root_count);
  ferry_.load();
  // The round's number is a push constant, so these few steps are recorded anew each round.
  compute::Graph graph(stages_.device());
  add_arrival(graph);
  stages_.add_quantize(graph, round);
  add_departure(graph);
  graph.run();
  start_trees(ferry_.read(bag_rows));
  return copy_of(ferry_.read(censuses));
}

std::vector<Cell> DeviceShard::refine(std::span<const Census> censuses) {
  for (u32 tree = 0; tree < rules_.size(); ++tree) rules_[tree] = refined(growth().rules, rules_[tree], censuses[tree]);
  send_rules();
  ferry_.send(growth().censuses, censuses);
  ferry_.send(growth().fine_totals, std::vector<Cell>(rules_.size()));
  const auto totals = ferry_.fetch<Cell>(growth().fine_totals, rules_.size());
  ferry_.load();
  run_refine(round_, censuses);
  return copy_of(ferry_.read(totals));
}

void DeviceShard::place_rows(std::span<const BinnedTree> trees) {
  has_begun_ = false;
  lane_.wait();
  stages_.work().outcome.send(ferry_, trees, {});
  ferry_.load();
  run_places(trees, false);
}

std::vector<std::vector<LeafSums>> DeviceShard::sum_leaves(std::span<const BinnedTree> trees) {
  stages_.work().outcome.send(ferry_, trees, rules_);
  std::vector<compute::Ferry::Receipt<LeafSums>> receipts;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    const u64 address = growth().leaf_sums + tree * growth().rules.max_leaves * sizeof(LeafSums);
    receipts.push_back(ferry_.fetch<LeafSums>(address, trees[tree].size() + 1, true));
  }
  ferry_.load();
  run_places(trees, true);
  std::vector<std::vector<LeafSums>> sums(trees.size());
  std::ranges::transform(receipts, sums.begin(), [&](auto receipt) { return copy_of(ferry_.read(receipt)); });
  return sums;
}

void DeviceShard::add_items(std::vector<WorkItem>& items, u32 child, u32 part_count) {
  for (u32 part = 0; part < part_count; ++part) items.push_back({child, part | (part_count << 16)});
}

Route DeviceShard::route_of(const ShardSplit& split) const {
  const FeatureLayout& feature = stages_.layout().features[split.feature];
  if (!has_routes(feature)) return {kNone, 0};
  return make_route(feature, stages_.layout().columns[feature.first_column].first_cell, split.choice);
}

void DeviceShard::send_work(u32 parity, std::span<const WaveChild> children, std::span<const WorkItem> items) {
  const std::size_t children_per_parity = std::size_t{2} * growth().tree_count * growth().wave_size;
  ferry_.send(growth().children + parity * children_per_parity * sizeof(WaveChild), children);
  ferry_.send(parity == kSplitting ? growth().partition_items : growth().histogram_items, items);
  WaveSize size = wave_size_;
  size.partition_groups.y = size.histogram_groups.y = size.sparse_groups.y = static_cast<u32>(items.size());
  ferry_.send(growth().wave_sizes + parity * sizeof(WaveSize), std::span(&size, 1));
}

std::size_t DeviceShard::most_summands() const {
  const u64 fetched_bytes = min(kMostFetchedBytes, stages_.device().info().max_allocation_bytes / 2);
  return std::min<std::size_t>({stages_.work().slots.size(), std::size_t{2} * growth().tree_count * growth().wave_size,
                                max<u64>(1, fetched_bytes / sizeof(Cell) / (growth().cell_count + 1))});
}

compute::Ferry::Receipt<Cell> DeviceShard::send_summands(std::span<const Summand> summands) {
  u64 rows = 0;
  for (const Summand& summand : summands) rows += summand.block_rows;
  const u32 item_rows = histogram_item_rows(growth().histogram_items_plan, parts_of(rows, growth().tree_count));
  std::vector<WaveChild> children;
  std::vector<WorkItem> items;
  compute::Ferry::Receipt<Cell> all;
  for (const Summand& summand : summands) {
    const auto index = static_cast<u32>(children.size());
    WaveChild& child = children.emplace_back();
    child.sums = stages_.work().slots[index].address();
    child.node = summand.range;
    child.flags = kChildBuilt | kChildAccumulates;
    child.tree = summand.tree;
    child.depth = summand.depth;
    add_items(items, index, max(1U, parts_of(summand.block_rows, item_rows)));
    const auto receipt = ferry_.fetch<Cell>(child.sums, growth().cell_count, true);
    all = {index == 0 ? receipt.offset_bytes : all.offset_bytes, all.count + receipt.count};
  }
  send_work(kSumming, children, items);
  return all;
}

CellParts DeviceShard::in_runs(std::size_t node_count, std::size_t most,
                               const std::function<std::span<const Cell>(std::size_t, std::size_t)>& sum) {
  if (node_count <= most) return {sum(0, node_count)};
  gathered_.clear();
  for (std::size_t first = 0; first < node_count; first += most) {
    const std::span<const Cell> cells = sum(first, min(most, node_count - first));
    gathered_.insert(gathered_.end(), cells.begin(), cells.end());
  }
  return {gathered_};
}

}  // namespace trainer::vulkan
