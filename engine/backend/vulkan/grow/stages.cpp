#include "engine/backend/vulkan/grow/stages.h"

#include <cstddef>

namespace trainer::vulkan {
namespace {

GrowParams at_step(const BlockWork& block, u32 step) {
  GrowParams params = block.params;
  params.step = step;
  return params;
}

}  // namespace

Stages::Stages(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning)
    : Stages(rows, plan,
             tuning_for_rows(tuning, rows.sets.front().data.row_count * plan.tree_count, may_sift(rows, plan, tuning)),
             SearchPlan(*rows.sets.front().data.layout, tuning.search_groups)) {}

Stages::Stages(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning, const SearchPlan& search)
    : device_(rows.device),
      layout_(rows.sets.front().data.layout),
      tuning_(tuning),
      kernels_(device_, tuning,
               {plan.rules.hessian_bits, search.category_bins, layout_->has_sparse(), may_sift(rows, plan, tuning)}),
      work_(rows, plan, search, tuning) {
  transpose_bins();
}

void Stages::transpose_bins() const {
  compute::Graph graph(device_);
  for (const BlockWork& block : training_blocks()) {
    if (!block.fills_column_bins) continue;
    const compute::Groups groups{parts_of(block.params.row_count, 4 * kTransposeThreads),
                                 block.params.row_bytes / kTileColumns};
    graph.dispatch("transpose", kernels_.transpose, block.params, groups, {block.inputs, {*block.column_bins}});
  }
  graph.submit();
}

void Stages::add_quantize(compute::Graph& graph, u32 round, const BlockWork* only) const {
  const u32 chunk_rows = tuning_.partition_threads * tuning_.partition_entries;
  for (const BlockWork& block : training_blocks(only)) {
    graph.dispatch("quantize", kernels_.quantize, at_step(block, round),
                   {parts_of(block.params.row_count, chunk_rows), work_.growth.tree_count},
                   {block.inputs, work_.state});
  }
}

void Stages::add_refine(compute::Graph& graph, u32 round, const BlockWork* only) const {
  // Few workgroups, since in most rounds they find nothing to do.
  constexpr u32 kMostGroups = 1024;
  const Growth& growth = work_.growth;
  if ((growth.rules.faint_gradient_share & growth.rules.faint_hessian_share) == kNone) return;
  for (const BlockWork& block : training_blocks(only)) {
    const u32 groups =
        min(parts_of(block.params.row_count, 8 * kRefineThreads), parts_of(kMostGroups, growth.tree_count));
    graph.dispatch("quantize", kernels_.refine, at_step(block, round), {groups, growth.tree_count},
                   {block.inputs, work_.state});
  }
}

void Stages::add_begin(compute::Graph& graph, u32 round) const {
  const BlockWork& any = training_blocks().front();
  graph.dispatch("begin", kernels_.begin, at_step(any, round), {work_.growth.tree_count}, {any.inputs, work_.state});
}

void Stages::add_sized(compute::Graph& graph, const char* name, WaveKernel kernel, const BlockWork& block, u32 parity,
                       GroupCounts WaveSize::*stage, const WaveSize* most, std::size_t beside) const {
  // Each tree reads the bins anew.
  const u64 more_bytes = u64{block.params.row_count} * block.params.row_bytes * (work_.growth.tree_count - 1);
  compute::Access access{block.inputs, work_.state, more_bytes, beside};
  if (most != nullptr && u64{(most->*stage).x} * (most->*stage).y <= tuning_.direct_groups) {
    graph.dispatch(name, kernel.direct, at_step(block, parity), {(most->*stage).x, (most->*stage).y},
                   std::move(access));
    return;
  }
  const WaveSize any{};
  const std::size_t offset = reinterpret_cast<const char*>(&(any.*stage)) - reinterpret_cast<const char*>(&any);
  const compute::Buffer groups = work_.wave_sizes.slice(parity, 1).slice_bytes(offset, sizeof(GroupCounts));
  graph.dispatch_indirect(name, kernel.plain, at_step(block, parity), groups, std::move(access));
}

void Stages::add_partition(compute::Graph& graph, u32 parity, const WaveSize* most) const {
  for (const BlockWork& block : training_blocks()) {
    add_sized(graph, "partition", kernels_.partition, block, parity, &WaveSize::partition_groups, most);
  }
}

void Stages::add_histograms(compute::Graph& graph, u32 parity, const WaveSize* most) const {
  for (const BlockWork& block : training_blocks()) add_histogram(graph, block, parity, most);
}

void Stages::add_histogram(compute::Graph& graph, const BlockWork& block, u32 parity, const WaveSize* most) const {
  if (block.params.row_bytes != 0) {
    add_sized(graph, "histogram", kernels_.histogram, block, parity, &WaveSize::histogram_groups, most);
  }
  if (layout_->has_sparse()) {
    add_sized(graph, "histogram", kernels_.sparse_histogram, block, parity, &WaveSize::sparse_groups, most);
  }
}

void Stages::add_wave(compute::Graph& graph, u32 number) const {
  constexpr u32 kClearedCells = 4096;  // by a workgroup
  const Growth& growth = work_.growth;
  const BlockWork& any = training_blocks().front();
  const WaveSize most = work_.greatest_wave(number);
  const u32 parity = number % 2;
  const GrowParams params = at_step(any, parity);
  const bool sifts = growth.tray_count != 0 && number != 0;
  if (sifts) {
    add_sized(graph, "histogram", kernels_.histogram, any, parity, &WaveSize::histogram_groups, &most);
    add_sized(graph, "partition", kernels_.partition, any, parity, &WaveSize::partition_groups, &most, 1);
  } else {
    if (number != 0) add_partition(graph, parity, &most);
    add_histograms(graph, parity, &most);
  }
  graph.dispatch("inherit", kernels_.inherit.direct, params, {parts_of(most.search_groups.x, kInheritThreads)},
                 {.writes = work_.state, .beside = sifts ? 2U : 1U});
  if (growth.numeric_groups != 0)
    add_sized(graph, "search", kernels_.search, any, parity, &WaveSize::search_groups, &most);
  if (growth.category_count != 0) {
    // The two searches write different cells.
    add_sized(graph, "search categories", kernels_.search_categories, any, parity, &WaveSize::category_groups, &most,
              min(growth.numeric_groups, 1U));
  }
  const u32 clearing_groups = parts_of(u64{growth.tray_count} * growth.cell_count, kClearedCells);
  graph.dispatch("select", kernels_.select.direct, params, {growth.tree_count, 1 + clearing_groups}, {{}, work_.state});
}

void Stages::add_places(compute::Graph& graph, bool sums_leaves, bool sums_are_clear) const {
  const Outcome::Arrays& outcome = work_.outcome.device();
  if (sums_leaves && !sums_are_clear) graph.fill("place", outcome.leaf_sums, 0);
  for (const std::vector<BlockWork>& blocks : work_.sets) {
    for (const BlockWork& block : blocks) add_place(graph, block, sums_leaves);
  }
  if (sums_leaves) graph.copy("read trees", outcome.all, work_.outcome.host().all);
}

void Stages::add_place(compute::Graph& graph, const BlockWork& block, bool sums_leaves) const {
  const Outcome::Arrays& outcome = work_.outcome.device();
  const u32 trees = work_.growth.tree_count;
  const u32 step_rows = tuning_.place_threads * tuning_.place_rows;
  GrowParams params = block.params;
  if (!sums_leaves) params.gradients = 0;
  const u32 steps = parts_of(params.row_count, step_rows);
  const u32 group_steps = tuning_.place_groups == 0 ? 8 : parts_of(steps, parts_of(tuning_.place_groups, trees));
  params.rows_per_group = group_steps * step_rows;
  compute::Access access{block.inputs, {block.leaves}};
  access.reads.insert(access.reads.end(), {outcome.trees, outcome.branches, outcome.branch_bins});
  if (params.gradients != 0) access.writes.push_back(outcome.leaf_sums);
  graph.dispatch("place", kernels_.place, params, {parts_of(steps, group_steps), trees}, std::move(access));
}

}  // namespace trainer::vulkan
