// A shard whose bins are paged (pages.h). It keeps nothing of a row from wave to wave. A wave is one pass over the
// pages, in which each row walks down the splits made so far, and those that reach a wanted node are listed and summed:
//
//   unpack -> mark -> starts -> list -> histogram
#include <map>

#include "engine/backend/vulkan/grow/device_shard.h"
#include "engine/backend/vulkan/grow/shard.h"
#include "engine/backend/vulkan/pages.h"
#include "engine/compute/conveyor.h"
#include "shaders/page/state.h"

namespace trainer::vulkan {
namespace {

constexpr i32 kDeadEnd = ~static_cast<i32>(kNoMark);

std::vector<compute::Buffer> streamed_pages(const SetRows& set) {
  std::vector<compute::Buffer> pages;
  for (const DeviceRows& block : set.blocks) {
    if (block.page.streamed()) pages.push_back(block.page);
  }
  return pages;
}

class PagedShard final : public DeviceShard {
 public:
  PagedShard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning)
      : DeviceShard(rows, plan, tuning),
        rows_(rows),
        own_share_(static_cast<double>(rows.sets.front().data.row_count) / static_cast<double>(plan.rules.row_count)),
        conveyor_(rows.device, streamed_pages(rows.sets.front()), rows.page_slots),
        made_(plan.tree_count) {
    const compute::Device& device = rows.device;
    device.compile(std::vector<compute::KernelSpec>{{"page/unpack"}, step("mark"), step("starts"), step("list")});
    for (const SetRows& set : rows.sets)
      fields_.push_back(compute::upload(device, PageFormat(*set.data.layout).fields(), "feature tables"));
    // Each split takes two node numbers, and a path to a wanted node is at most max_depth long.
    const std::size_t most_forks =
        std::min<std::size_t>(std::size_t{plan.tree_count} * plan.rules.max_leaves * kShardNodesPerLeaf / 2,
                              std::size_t{kMostMarks} * plan.rules.max_depth);
    forks_ = {device, most_forks, "tree growth"};
    fork_bins_ = {device, most_forks * growth().category_words, "tree growth"};
    roots_ = {device, plan.tree_count, "tree growth"};
    counts_ = {device, min<std::size_t>(kMostMarks, most_summands()), "tree growth"};
    counts_.fill(0);
    pass_ = {device, 1, "tree growth"};
    for (const compute::Buffer& buffer : std::initializer_list<compute::Buffer>{forks_, fork_bins_, roots_, pass_})
      add_to_ferried(buffer);

    summing_ = plan_pass(1, [&](compute::Graph& graph, const BlockWork& block) { add_sums(graph, block); });
    for (const bool sums_leaves : {false, true}) {
      placing_.at(sums_leaves ? 1 : 0) = plan_pass(
          rows.sets.size(),
          [&](compute::Graph& graph, const BlockWork& block) { stages().add_place(graph, block, sums_leaves); });
    }
  }

  CellParts wave(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) override {
    for (const ShardSplit& split : splits) {
      const Route route = route_of(split);
      const Fork fork{.column = route.column,
                      .test = route.test,
                      .left = kDeadEnd,
                      .right = kDeadEnd,
                      .feature = split.feature,
                      .choice = split.choice,
                      .left_bins = 0};
      for (const u32 side : {0U, 1U}) {
        made_[split.node.tree][split.left_child + side] = {
            split.node.number, side == 0, fork, {split.left_bins.begin(), split.left_bins.end()}};
      }
    }
    return in_runs(nodes.size(), counts_.size(),
                   [&](std::size_t first, std::size_t count) { return sum(nodes.subspan(first, count)); });
  }

 private:
  // How a node came of its parent.
  struct Origin {
    u32 parent = 0;
    bool is_left = false;
    Fork fork{};
    std::vector<u32> left_bins{};
  };

  // A graph for each streamed page, with the resident ones that follow it; or one graph, if none is streamed.
  struct Pass {
    std::vector<compute::Graph> legs{};
    std::size_t streamed_count = 0;
  };

  static compute::KernelSpec step(const std::string& name) { return {"page/" + name, {kPageThreads}}; }

  void add_unpack(compute::Graph& graph, std::size_t set, const DeviceRows& block,
                  const compute::Buffer& packed) const {
    const UnpackParams params{.packed = packed.address(),
                              .fields = fields_[set].address(),
                              .bins = block.bins.address(),
                              .row_count = block.row_count,
                              .row_bytes = static_cast<u32>(fields_[set].size()),
                              .plane_words = PageFormat::plane_words(block.row_count),
                              .padding = 0};
    graph.dispatch("unpack", rows_.device.kernel({"page/unpack"}), params,
                   {params.row_bytes / kTileColumns, parts_of(params.plane_words, kPageThreads)},
                   {{packed}, {block.bins}});
  }

  void add_sums(compute::Graph& graph, const BlockWork& block) const {
    GrowParams params = block.params;
    params.leaves = pass_.address();
    params.step = kSumming;
    compute::Access access{block.inputs, stages().work().state};
    access.reads.insert(access.reads.end(), {pass_, forks_, fork_bins_, roots_});
    access.writes.insert(access.writes.end(), {counts_, rows_.page_marks});
    const compute::Groups chunks{parts_of(params.row_count, u64{kPageThreads} * kPageTurns), growth().tree_count};
    graph.dispatch("mark", rows_.device.kernel(step("mark")), params, chunks, access);
    graph.dispatch("list", rows_.device.kernel(step("starts")), params, {1}, access);
    graph.dispatch("list", rows_.device.kernel(step("list")), params, chunks, access);
    stages().add_histogram(graph, block, kSumming);
  }

  // The pages of the other sets are read once a round, so they are unpacked from wherever they lie.
  Pass plan_pass(std::size_t set_count, const std::function<void(compute::Graph&, const BlockWork&)>& add_steps) const {
    Pass pass;
    add_arrival(pass.legs.emplace_back(rows_.device));
    for (std::size_t set = 0; set < set_count; ++set) {
      for (const BlockWork& work : stages().work().sets[set]) {
        const DeviceRows& block = rows_.sets[set].blocks[work.params.block];
        const bool is_conveyed = set == 0 && block.page.streamed();
        if (is_conveyed && pass.streamed_count != 0) pass.legs.emplace_back(rows_.device);
        add_unpack(pass.legs.back(), set, block,
                   is_conveyed ? conveyor_.place_of(pass.streamed_count++) : compute::Buffer(block.page));
        add_steps(pass.legs.back(), work);
      }
    }
    add_departure(pass.legs.back());
    return pass;
  }

  void run(Pass& pass, const std::vector<bool>& is_wanted = {true}) {
    if (pass.streamed_count == 0) return pass.legs.front().run();
    compute::Ticket last = 0;
    for (std::size_t page = 0; page < pass.streamed_count; ++page)
      last = conveyor_.submit(page, pass.legs[page], is_wanted);
    rows_.device.wait(last);
  }

  // Sends the paths from the roots to `nodes`. Rows that leave them meet a dead end.
  void send_forks(std::span<const ShardNode> nodes) {
    std::vector<Fork> forks;
    std::vector<u32> bins;
    std::vector<i32> roots(roots_.size(), kDeadEnd);
    std::map<std::pair<u32, u32>, i32> fork_of;  // by tree and node
    for (std::size_t mark = 0; mark < nodes.size(); ++mark) {
      const u32 tree = nodes[mark].tree;
      i32 link = ~static_cast<i32>(mark);
      for (u32 number = nodes[mark].number; number != 0;) {
        const Origin& origin = made_[tree].at(number);
        const auto [found, is_new] = fork_of.try_emplace({tree, origin.parent}, static_cast<i32>(forks.size()));
        if (is_new) {
          forks.emplace_back(origin.fork).left_bins = fork_bins_.address() + bins.size() * sizeof(u32);
          bins.insert(bins.end(), origin.left_bins.begin(), origin.left_bins.end());
        }
        (origin.is_left ? forks[found->second].left : forks[found->second].right) = link;
        link = found->second;
        number = origin.parent;
      }
      roots[tree] = link;
    }
    ferry().send(forks_.address(), forks);
    ferry().send(fork_bins_.address(), bins);
    ferry().send(roots_.address(), roots);
  }

  std::span<const Cell> sum(std::span<const ShardNode> nodes) {
    send_forks(nodes);
    const PagePass pass{.forks = forks_.address(),
                        .roots = roots_.address(),
                        .marks = rows_.page_marks.address(),
                        .counts = counts_.address(),
                        .mark_count = static_cast<u32>(nodes.size()),
                        .padding = {}};
    ferry().send(pass_.address(), std::span(&pass, 1));
    std::vector<Summand> summands;
    for (const ShardNode& node : nodes) {
      summands.push_back({node.tree, 0, static_cast<u32>(summands.size()),
                          static_cast<u64>(node.row_count * own_share_) / growth().block_count});
    }
    const compute::Ferry::Receipt<Cell> cells = send_summands(summands);
    ferry().load();
    run(summing_);
    return ferry().read(cells);
  }

  void start_trees(std::span<const u32> /*bag_rows*/) override {
    for (auto& origins : made_) origins.clear();
  }

  // Each page's entries are made again, which spoils the census.
  void run_refine(u32 round, std::span<const Census> censuses) override {
    const auto kept = compute::upload(rows_.device, censuses, "tree growth", compute::Placement::kHostWrites);
    compute::Graph graph(rows_.device);
    add_arrival(graph);
    graph.fill("quantize", stages().work().array_at(growth().root_counts), 0);
    for (const BlockWork& block : stages().work().sets.front()) {
      stages().add_quantize(graph, round, &block);
      graph.copy("quantize", kept, stages().work().array_at(growth().censuses));
      stages().add_refine(graph, round, &block);
    }
    add_departure(graph);
    graph.run();
  }

  // Only the columns that the trees split on cross the bus.
  void run_places(std::span<const BinnedTree> trees, bool sums_leaves) override {
    const PageFormat format(stages().layout());
    std::vector<bool> is_wanted(format.plane_count());
    for (const BinnedTree& tree : trees) {
      for (const Branch& branch : tree) {
        const FeatureLayout& feature = stages().layout().features[branch.feature];
        for (u32 column = 0; column < feature.column_count; ++column) {
          is_wanted[field_plane(format.fields()[feature.first_column + column])] = true;
        }
      }
    }
    run(placing_.at(sums_leaves ? 1 : 0), is_wanted);
  }

  const Rows& rows_;
  double own_share_;  // of the rows of all shards
  compute::Conveyor conveyor_;
  std::vector<compute::Tensor<u32>> fields_;  // by set
  compute::Tensor<PagePass> pass_;            // it names the next four
  compute::Tensor<Fork> forks_;
  compute::Tensor<u32> fork_bins_;
  compute::Tensor<i32> roots_;
  compute::Tensor<u32> counts_;
  Pass summing_;
  std::array<Pass, 2> placing_;              // without and with the leaves' sums
  std::vector<std::map<u32, Origin>> made_;  // by tree and node
};

}  // namespace

std::unique_ptr<Shard> make_paged_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning) {
  return std::make_unique<PagedShard>(rows, plan, tuning);
}

}  // namespace trainer::vulkan
