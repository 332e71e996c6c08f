#include "engine/vulkan/grow/grower.h"

#include <array>
#include <cstddef>
#include <map>

#include "engine/compute/graph.h"
#include "engine/vulkan/grow/kernels.h"
#include "engine/vulkan/grow/workspace.h"

namespace trainer::vulkan {
namespace {

using compute::Graph;

// Waves added to a tree that its first batch did not finish.
constexpr u32 kExtraWaves = 4;

u32 divide_up(u32 value, u32 divisor) { return (value + divisor - 1) / divisor; }

class WaveGrower final : public Grower {
 public:
  WaveGrower(const Rows& rows, const GrowthPlan& plan, const Tuning& tuning, const SearchPlan& search, Traffic& traffic)
      : device_(rows.device),
        layout_(rows.sets.front().data.layout),
        tuning_(tuning),
        kernels_(device_, tuning, {plan.rules.hessian_bits, search.category_bins, layout_->has_sparse()}),
        work_(rows, plan, search, tuning),
        traffic_(traffic),
        start_(device_),
        placing_(device_) {
    recent_waves_.fill(std::min(plan.rules.max_depth, 8U));
    add_places(placing_, false);
    transpose_bins();
  }

  std::vector<GrownTree> grow(u32 round) override {
    record_start(round);
    start_.submit();
    // A wave too many costs a few empty dispatches; one too few costs another wait.
    u32 waves = std::ranges::max(recent_waves_);
    batch(0, waves).run();
    const auto states = work_.outcome.host().trees.host();
    for (; !std::ranges::all_of(states, &TreeState::finished); waves += kExtraWaves) {
      batch(2 + waves % 2, kExtraWaves).run();
    }
    recent_waves_[round % recent_waves_.size()] = std::ranges::max(states, {}, &TreeState::waves).waves;
    count_traffic(states);
    return work_.outcome.decode(*layout_);
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    work_.outcome.upload(trees);
    placing_.submit();
  }

 private:
  [[nodiscard]] const std::vector<BlockWork>& training_blocks() const { return work_.sets.front(); }

  static GrowParams at_step(const BlockWork& block, u32 step) {
    GrowParams params = block.params;
    params.step = step;
    return params;
  }

  void transpose_bins() {
    Graph graph(device_);
    for (const BlockWork& block : training_blocks()) {
      if (block.column_bins.empty()) continue;
      const compute::Groups groups{divide_up(block.params.row_count, 4 * kTransposeThreads),
                                   block.params.row_bytes / kTileColumns};
      graph.dispatch("transpose", kernels_.transpose, block.params, groups, {block.inputs, {block.column_bins}});
    }
    graph.submit();
  }

  // The round's number is a push constant, so these few steps are recorded anew each round.
  void record_start(u32 round) {
    const u32 chunk_rows = tuning_.partition_threads * tuning_.partition_entries;
    const u32 trees = work_.growth.tree_count;
    start_.clear();
    for (const BlockWork& block : training_blocks()) {
      start_.dispatch("quantize", kernels_.quantize, at_step(block, round),
                      {divide_up(block.params.row_count, chunk_rows), trees}, {block.inputs, work_.state});
    }
    const BlockWork& any = training_blocks().front();
    start_.dispatch("select", kernels_.begin, at_step(any, round), {trees}, {any.inputs, work_.state});
  }

  void add_wave(Graph& graph, u32 wave) const {
    const u32 parity = wave % 2;
    const auto add = [&](const char* name, compute::Kernel kernel, const BlockWork& block, std::size_t size_offset) {
      const compute::Buffer groups = work_.wave_sizes.slice(parity, 1).slice_bytes(size_offset, sizeof(GroupCounts));
      graph.dispatch_indirect(name, kernel, at_step(block, parity), groups, {block.inputs, work_.state});
    };
    for (const BlockWork& block : training_blocks()) {
      if (wave != 0) add("partition", kernels_.partition, block, offsetof(WaveSize, partition_groups));
      if (block.params.row_bytes != 0)
        add("histogram", kernels_.histogram, block, offsetof(WaveSize, histogram_groups));
      if (layout_->has_sparse()) add("histogram", kernels_.sparse_histogram, block, offsetof(WaveSize, sparse_groups));
    }
    const Growth& growth = work_.growth;
    const BlockWork& any = training_blocks().front();
    if (growth.numeric_groups != 0) add("search", kernels_.search, any, offsetof(WaveSize, search_groups));
    if (growth.category_count != 0) add("search", kernels_.search_categories, any, offsetof(WaveSize, category_groups));
    graph.dispatch("select", kernels_.select, at_step(any, parity), {growth.tree_count}, {{}, work_.state});
  }

  void add_places(Graph& graph, bool sums_leaves) const {
    const Outcome::Arrays& outcome = work_.outcome.device();
    const u32 trees = work_.growth.tree_count;
    const u32 step_rows = tuning_.place_threads * tuning_.place_rows;
    for (const std::vector<BlockWork>& blocks : work_.sets) {
      for (const BlockWork& block : blocks) {
        GrowParams params = block.params;
        if (!sums_leaves) params.gradients = 0;
        const u32 steps = divide_up(params.row_count, step_rows);
        const u32 group_steps =
            tuning_.place_groups == 0 ? 8 : divide_up(steps, divide_up(tuning_.place_groups, trees));
        params.rows_per_group = group_steps * step_rows;
        compute::Access access{block.inputs, {block.leaves}};
        access.reads.insert(access.reads.end(), {outcome.trees, outcome.branches, outcome.branch_bins});
        if (params.gradients != 0) access.writes.push_back(outcome.leaf_sums);
        graph.dispatch("place", kernels_.place, params, {divide_up(steps, group_steps), trees}, std::move(access));
      }
    }
  }

  // Runs `count` waves, places the rows in the trees that are finished by then, and copies the outcome to the
  // host. Waves after the root's differ only in their parity, so `first` need only be right modulo 2.
  Graph& batch(u32 first, u32 count) {
    const auto [found, is_new] = batches_.try_emplace({first, count}, device_);
    Graph& graph = found->second;
    if (!is_new) return graph;
    for (u32 wave = first; wave < first + count; ++wave) add_wave(graph, wave);
    graph.fill("place", work_.outcome.device().leaf_sums, 0);
    add_places(graph, true);
    graph.copy("read trees", work_.outcome.device().all, work_.outcome.host().all);
    return graph;
  }

  void count_traffic(std::span<const TreeState> states) {
    constexpr double kEntryBytes = 8;
    for (const TreeState& state : states) {
      traffic_.partition += double(state.partitioned_rows) * (2 * kEntryBytes + 1);
      traffic_.histogram += double(state.histogram_rows) * (kEntryBytes + double(layout_->row_bytes()));
      const double histogram_bytes = double(state.expansions) * layout_->cell_count * sizeof(Cell);
      traffic_.histogram += histogram_bytes;
      traffic_.search += 3 * histogram_bytes;
      traffic_.quantize += double(work_.growth.rules.row_count) * (sizeof(GradientPair) + kEntryBytes);
      for (const std::vector<BlockWork>& blocks : work_.sets) {
        for (const BlockWork& block : blocks) {
          const std::size_t gradient_bytes = block.params.gradients != 0 ? sizeof(GradientPair) : 0;
          traffic_.place += double(block.params.row_count) * double(kTileColumns + gradient_bytes + sizeof(u16));
        }
      }
    }
  }

  compute::Device device_;
  std::shared_ptr<const Layout> layout_;
  Tuning tuning_;
  GrowKernels kernels_;
  Workspace work_;
  Traffic& traffic_;
  Graph start_;
  Graph placing_;
  std::map<std::pair<u32, u32>, Graph> batches_;
  std::array<u32, 4> recent_waves_{};
};

}  // namespace

std::unique_ptr<Grower> make_grower(const Rows& rows, const GrowthPlan& plan, const Tuning& tuning, Traffic& traffic) {
  const SearchPlan search(*rows.sets.front().data.layout, tuning.search_groups);
  return std::make_unique<WaveGrower>(rows, plan, tuning, search, traffic);
}

}  // namespace trainer::vulkan
