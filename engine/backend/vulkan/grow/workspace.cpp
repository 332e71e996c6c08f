#include "engine/backend/vulkan/grow/workspace.h"

#include "engine/base/error.h"

namespace trainer::vulkan {
namespace {

// With these, no list of a wave passes the 65,535 workgroups that every device allows.
constexpr u32 kMaxWavePairs = 8192;
constexpr u32 kMaxSearchGroups = 65535;
constexpr u32 kMaxSharedItems = 32768;
// The fewest histograms with which a tree can go on: two kept, and two for a wave.
constexpr u32 kMinSlots = 4;
constexpr u32 kSparseGroupsPerItem = 32;

// The most nodes of `depth` that a tree can have.
u64 nodes_at_depth(u32 depth) { return u64{1} << std::min(depth, 32U); }

Growth growth_sizes(const Rows& rows, const GrowthPlan& plan, const SearchPlan& search, const GpuTuning& tuning) {
  if (plan.tree_count > kMaxWavePairs) {
    fail(Fault::kDevice, "{} classes are more than the Vulkan backend's {}; use --backend cpu", plan.tree_count,
         kMaxWavePairs);
  }
  if (max<u64>(search.groups.size(), search.category_count) > kMaxSearchGroups) {
    fail(Fault::kDevice,
         "the Vulkan backend searches at most {} categorical features or groups of numeric ones; use --backend cpu",
         kMaxSearchGroups);
  }
  const Layout& layout = *rows.sets.front().data.layout;
  const GrowthRules& rules = plan.rules;
  Growth growth{};
  growth.rules = rules;
  const u64 reachable = std::min(nodes_at_depth(rules.max_depth), std::max<u64>(2, rules.row_count / rules.min_rows));
  growth.rules.max_leaves = static_cast<u32>(std::min<u64>(rules.max_leaves, reachable));
  growth.tree_count = plan.tree_count;
  growth.block_count = static_cast<u32>(rows.sets.front().blocks.size());
  growth.cell_count = layout.cell_count;
  growth.column_count = static_cast<u32>(layout.columns.size());
  growth.numeric_count = search.numeric_count;
  growth.numeric_groups = static_cast<u32>(search.groups.size());
  growth.category_count = search.category_count;
  growth.category_words = 4 * parts_of(search.category_bins, 128);
  growth.slot_count = static_cast<u32>(std::min<u64>(growth.rules.max_leaves, nodes_at_depth(rules.max_depth - 1)));
  growth.kept_slots = growth.slot_count;
  growth.wave_size =
      std::min({tuning.select_threads / 2, growth.rules.max_leaves / 2, kMaxWavePairs / plan.tree_count});
  growth.always_accumulates = growth.block_count > 1 || layout.has_sparse() ? 1 : 0;
  // Where every split is kept, none is doubtful.
  growth.doubt_sixteenths = reachable > rules.max_leaves && rules.depthwise == 0 ? tuning.doubt_sixteenths : 0;
  growth.doubt_rows = tuning.doubt_bytes / static_cast<u32>(layout.row_bytes() + 32);
  growth.limits_features =
      rules.extra_trees != 0 || rules.features_per_node != rules.feature_count ||
      std::ranges::any_of(plan.features, [](FeatureRules feature) { return ~feature.groups != 0; });
  return growth;
}

}  // namespace

bool may_sift(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning) {
  const SetRows& set = rows.sets.front();
  const u64 tile_rows = set.data.bins.size() / kTileColumns * plan.tree_count;
  return tile_rows != 0 && tile_rows <= tuning.sifted_rows && set.blocks.size() == 1 && !set.data.layout->has_sparse();
}

template <typename T>
u64 Workspace::reserve(std::size_t count, const char* purpose) {
  return state.emplace_back(compute::Tensor<T>(device_, count, purpose)).address();
}

template <typename T>
u64 Workspace::provide(const std::vector<T>& values) {
  return constants_.emplace_back(compute::upload(device_, values, "feature tables")).address();
}

u64 Workspace::free_bytes() const { return device_.memory().free_bytes; }

u64 Workspace::slot_bytes() const { return 8 * sizeof(Cell) * parts_of(std::max(1U, growth.cell_count), 8); }

Workspace::Workspace(const Rows& rows, const GrowthPlan& plan, const SearchPlan& search, const GpuTuning& tuning)
    : growth(growth_sizes(rows, plan, search, tuning)), device_(rows.device) {
  growth.feature_rules = provide(plan.features);
  growth.search_order = provide(search.order);
  growth.search_groups = provide(search.groups);
  growth.piece_starts = provide(search.piece_starts);
  growth.piece_owners = provide(search.piece_owners);
  growth.category_index = provide(search.category_index);

  outcome = Outcome(device_, growth.tree_count, growth.rules.max_leaves, growth.category_words);
  state.push_back(outcome.device().all);
  growth.trees = outcome.device().trees.address();
  growth.branches = outcome.device().branches.address();
  growth.branch_bins = outcome.device().branch_bins.address();
  growth.leaf_sums = outcome.device().leaf_sums.address();

  describe_blocks(rows);
  share_entries(rows);
  reserve_slots(tuning);
  reserve_waves(rows, tuning);
  if (may_sift(rows, plan, tuning)) reserve_trays();
  if (tuning.column_copy != 0 && !rows.is_paged) reserve_column_bins(rows, free_bytes() / 4 * 3);

  const u64 address = provide(std::vector{growth});
  for (std::vector<BlockWork>& blocks : sets) {
    for (BlockWork& block : blocks) block.params.growth = address;
  }
}

void Workspace::describe_blocks(const Rows& rows) {
  for (const SetRows& set : rows.sets) {
    GrowParams params{};
    params.features = provide(set.data.layout->features);
    params.columns = provide(set.data.layout->columns);
    params.largest = rows.largest.address();
    params.row_bytes = static_cast<u32>(set.data.layout->row_bytes());
    std::vector<BlockWork>& blocks = sets.emplace_back();
    for (const DeviceRows& block : set.blocks) {
      params.bins = block.bins.address();
      params.sparse_starts = block.sparse_starts.address();
      params.sparse_cells = block.sparse_cells.address();
      params.row_numbers = block.row_numbers.address();
      params.leaves = block.leaves.address();
      params.gradients = block.gradients.address();
      params.row_count = block.row_count;
      params.first_number = block.first_number;
      params.block = static_cast<u32>(blocks.size());
      blocks.push_back(
          {params,
           {block.bins, block.sparse_starts, block.sparse_cells, block.row_numbers, block.gradients, rows.largest},
           block.leaves,
           {}});
    }
  }
}

void Workspace::share_entries(const Rows& rows) {
  for (BlockWork& block : sets.front()) {
    const auto& entries = rows.sets.front().blocks[block.params.block].entries;
    std::ranges::transform(entries, block.params.entries, &compute::Buffer::address);
    if (!rows.is_paged || block.params.block == 0) state.insert(state.end(), entries.begin(), entries.end());
  }
}

void Workspace::reserve_column_bins(const Rows& rows, u64 spare_bytes) {
  for (BlockWork& block : sets.front()) {
    SharedBins& shared = *rows.sets.front().blocks[block.params.block].shared;
    block.column_bins = shared.by_column.lock();
    if (!block.column_bins) {
      const u64 size_bytes = u64{4} * parts_of(block.params.row_count, 4) * growth.column_count;
      if (size_bytes == 0 || size_bytes > std::min(device_.info().max_allocation_bytes, spare_bytes)) continue;
      spare_bytes -= size_bytes;
      shared.by_column = block.column_bins =
          std::make_shared<compute::Buffer>(device_, size_bytes, "the bins by column");
      block.fills_column_bins = true;
    }
    block.params.column_bins = block.column_bins->address();
    block.inputs.push_back(*block.column_bins);
  }
}

void Workspace::reserve_slots(const GpuTuning& tuning) {
  const u64 affordable = free_bytes() / 2 / (slot_bytes() * growth.tree_count);
  const u64 allowed = std::max<u64>(kMinSlots, std::min<u64>(affordable, tuning.max_slots));
  if (allowed < growth.slot_count) {
    // A node that has given up its histogram needs two new ones.
    growth.slot_count = static_cast<u32>(allowed);
    growth.kept_slots = growth.slot_count / 2;
    growth.wave_size = std::min(growth.wave_size, growth.slot_count / 4);
  }
  const u64 slot_count = u64{growth.slot_count} * growth.tree_count;
  const u64 per_allocation = std::max<u64>(1, device_.info().max_allocation_bytes / slot_bytes());
  std::vector<u64> addresses;
  while (slots.size() < slot_count) {
    const u64 count = std::min(per_allocation, slot_count - slots.size());
    reserve<std::byte>(count * slot_bytes(), "histograms");
    for (u64 i = 0; i < count; ++i) {
      addresses.push_back(slots.emplace_back(state.back().slice_bytes(i * slot_bytes(), slot_bytes())).address());
    }
  }
  growth.slots = provide(addresses);
  growth.free_slots = reserve<u64>(slot_count, "histograms");
}

// A child accumulates if its parent has more rows than a work item.
void Workspace::reserve_trays() {
  const u32 count = min(growth.wave_size, parts_of(block_rows_, growth.histogram_items_plan.least_rows));
  const u64 cell_count = u64{growth.tree_count} * count * growth.cell_count;
  if (growth.kept_slots < growth.slot_count ||
      cell_count * sizeof(Cell) > min(free_bytes() / 2, device_.info().max_allocation_bytes)) {
    return;
  }
  growth.tray_count = count;
  growth.trays = reserve<Cell>(cell_count, "histograms");
}

void Workspace::reserve_waves(const Rows& rows, const GpuTuning& tuning) {
  const std::size_t trees = growth.tree_count;
  const u32 tile_count = sets.front().front().params.row_bytes / kTileColumns;
  const u64 block_rows = parts_of(rows.sets.front().data.row_count, growth.block_count);
  block_rows_ = block_rows;
  const u64 chunk_rows = u64{tuning.partition_threads} * tuning.partition_entries;
  growth.partition_rows = static_cast<u32>(chunk_rows * parts_of(block_rows * trees, chunk_rows * kMaxSharedItems));
  const auto items_for = [&](u32 groups) {
    return std::max(1U, groups / (std::max(1U, tile_count) * growth.tree_count));
  };
  growth.histogram_items_plan = {tuning.min_histogram_rows, items_for(tuning.filling_groups),
                                 tuning.large_histogram_rows, items_for(tuning.histogram_groups)};
  growth.node_capacity = growth.rules.max_leaves + 2 * growth.wave_size;
  // Waiting nodes are leaves of the lineup's tree.
  growth.expands_all = growth.wave_size == growth.rules.max_leaves / 2 && growth.kept_slots == growth.slot_count &&
                       (growth.doubt_sixteenths == 0 || growth.doubt_rows >= growth.rules.row_count);

  growth.censuses = reserve<Census>(trees, "tree growth");
  state.back().fill(0);
  growth.fine_totals = reserve<Cell>(trees, "tree growth");
  state.back().fill(0);
  growth.root_counts = reserve<u32>(trees * growth.block_count, "tree growth");
  state.back().fill(0);

  const std::size_t nodes = trees * growth.node_capacity;
  growth.nodes = reserve<GrowthNode>(nodes, "tree growth");
  growth.node_bins = reserve<u32>(nodes * growth.category_words, "tree growth");
  growth.ranges = reserve<u64>(nodes * growth.block_count, "tree growth");
  growth.lineups = reserve<KnownSplit>(2 * trees * growth.rules.max_leaves, "tree growth");
  growth.free_nodes = reserve<u32>(nodes, "tree growth");

  // Rounding up gives each child at most two items more than its rows do.
  const std::size_t children = trees * 2 * growth.wave_size;
  const u64 shared_items =
      std::max<u64>(growth.histogram_items_plan.most_count, parts_of(block_rows, kMaxHistogramRows));
  growth.children = reserve<WaveChild>(2 * children, "tree growth");
  growth.child_facts = reserve<ChildFacts>(children, "tree growth");
  growth.partition_items =
      reserve<u64>(trees * parts_of(block_rows, growth.partition_rows) + 2 * children, "tree growth");
  growth.histogram_items = reserve<u64>(trees * shared_items + 2 * children, "tree growth");
  growth.finalists = reserve<Split>(children * (growth.numeric_groups + growth.category_count) + 1, "the split search");
  growth.finalist_bins = reserve<u32>(children * growth.category_count * growth.category_words, "the split search");

  const auto across = [](u32 x) { return GroupCounts{x, 0, 1, 0}; };
  const WaveSize empty{across(1), across(tile_count), across(kSparseGroupsPerItem),
                       GroupCounts{0, growth.numeric_groups, 1, 0}, GroupCounts{0, growth.category_count, 1, 0}};
  wave_sizes = compute::upload(device_, std::vector{empty, empty}, "tree growth");
  growth.wave_sizes = state.emplace_back(wave_sizes).address();
}

WaveSize Workspace::greatest_wave(u32 number) const {
  const u32 pairs =
      growth.tree_count * static_cast<u32>(std::min<u64>(growth.wave_size, nodes_at_depth(max(number, 1U) - 1)));
  // Rounding up gives each child at most two items more than its rows do.
  const ItemPlan& plan = growth.histogram_items_plan;
  const u32 shared_items =
      max(min(plan.most_count, parts_of(block_rows_, plan.least_rows)), parts_of(block_rows_, kMaxHistogramRows));
  const u32 spare_items = growth.block_count == 1 ? 1 : 2;
  const u32 partition_items = growth.tree_count * parts_of(block_rows_, growth.partition_rows) + spare_items * pairs;
  const u32 built_children = growth.kept_slots < growth.slot_count ? 2 * pairs : pairs;
  const u32 histogram_items = growth.tree_count * shared_items + spare_items * built_children;
  return {.partition_groups = {1, partition_items, 1, 0},
          .histogram_groups = {sets.front().front().params.row_bytes / kTileColumns, histogram_items, 1, 0},
          .sparse_groups = {kSparseGroupsPerItem, histogram_items, 1, 0},
          .search_groups = {2 * pairs, growth.numeric_groups, 1, 0},
          .category_groups = {2 * pairs, growth.category_count, 1, 0}};
}

}  // namespace trainer::vulkan
