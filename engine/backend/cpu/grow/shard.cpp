#include "engine/backend/cpu/grow/shard.h"

#include "engine/backend/cpu/grow/histogram_pool.h"
#include "engine/backend/cpu/grow/job_runner.h"
#include "engine/backend/cpu/grow/round_rows.h"
#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

// In CpuTuning's units.
constexpr double kCellCopyCost = 6;

// Copies a panel's sums to their places among all `cells`.
void copy_cells(const SearchRules& rules, const Panel& panel, const Node& node, std::span<Cell> cells) {
  const Layout& layout = *rules.layout;
  const std::byte* memory = node.histogram + panel.offset_bytes;
  const TileSums sums{nullptr, reinterpret_cast<const u32*>(memory), panel.shape, rules.has_high(node.row_count())};
  for (const Panel::Member& member : panel.members) {
    const FeatureLayout& feature = layout.features[member.feature];
    const std::span<Cell> own = cells.subspan(feature.first_cell, feature.bin_count - 1);
    if (panel.kind != Panel::Kind::kTile) {
      std::copy_n(reinterpret_cast<const Cell*>(memory) + member.first_code, own.size(), own.begin());
    } else if (member.lane >= panel.plain_lane_count) {
      read_codes(sums, member.lane, member.first_code, own);
    } else {
      read_codes(sums, member.lane, 1, own.first(feature.default_bin));
      if (feature.default_bin == feature.missing_bin) continue;
      const std::size_t above = value_bin_count(feature) - 1 - feature.default_bin;
      read_codes(sums, member.lane, feature.default_bin + 2, own.subspan(feature.default_bin, above));
      read_codes(sums, member.lane, 0, own.subspan(feature.default_bin + above));
    }
  }
}

class CpuShard final : public Shard {
 public:
  CpuShard(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan, const CpuTuning& tuning)
      : rows_(rows),
        layout_(*rows.sets.front().data.layout),
        bins_(bins),
        clock_(clock),
        plan_(plan),
        tuning_(tuning),
        rules_(plan.tree_count, SearchRules(layout_, bins.tile_panels, plan_)),
        round_rows_(rows, bins.columns, clock, plan.tree_count, tuning),
        runner_(rows.sets.front().data, bins.columns.front(), bins.tile_panels, clock, tuning),
        pool_(bins.tile_panels.histogram_bytes) {}

  std::vector<GradientPair> largest() override { return rows_.largest; }

  std::vector<Census> plant(u32 round, std::span<const GradientPair> largest) override {
    clock_.start();
    std::vector<TreeRules> rules;
    for (u32 tree = 0; tree < plan_.tree_count; ++tree) {
      rules_[tree].start_tree(rules.emplace_back(tree_rules(plan_.rules, largest[tree], round, tree)));
    }
    return round_rows_.plant(rules);
  }

  std::vector<Cell> refine(std::span<const Census> censuses) override {
    clock_.start();
    std::vector<TreeRules> rules;
    for (u32 tree = 0; tree < plan_.tree_count; ++tree) {
      rules_[tree].start_tree(rules.emplace_back(refined(plan_.rules, rules_[tree].tree, censuses[tree])));
    }
    return round_rows_.refine(rules);
  }

  CellParts wave(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) override {
    split(splits, nodes);
    cells_.resize(max(cells_.size(), nodes.size() * layout_.cell_count));
    const std::span<Cell> cells = std::span(cells_).first(nodes.size() * layout_.cell_count);
    sum(nodes, cells);
    return {cells};
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    clock_.start();
    round_rows_.place(trees);
  }

  std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees) override {
    clock_.start();
    return round_rows_.sum_leaves(trees, {});
  }

 private:
  void split(std::span<const ShardSplit> splits, std::span<const ShardNode> summed) {
    clock_.start();
    const double own_share =
        static_cast<double>(rows_.sets.front().data.row_count) / static_cast<double>(plan_.rules.row_count);
    std::vector<TreeWave> by_tree(plan_.tree_count);
    for (const ShardSplit& one : splits) {
      by_tree[one.node.tree].splits.push_back(
          {one.node.number, one.left_child, static_cast<u32>(one.node.row_count * own_share),
           bins_.columns.front().make_test(one.feature, one.choice, one.left_bins)});
    }
    for (const ShardNode& node : summed) by_tree[node.tree].summed.push_back(node.number);
    round_rows_.split(by_tree);
  }

  void sum(std::span<const ShardNode> nodes, std::span<Cell> cells) {
    clock_.start();
    std::vector<Node> own(nodes.size());
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const ShardNode& node = nodes[i];
      const u32 row_count = round_rows_.row_count(node.tree, node.number);
      if (row_count == 0) continue;
      own[i].state.total = make_cell(0, row_count, row_count);  // only its count is read
      own[i].histogram = pool_.take();
      jobs.push_back({&rules_[node.tree], round_rows_.blocks(node.tree), node.number, &own[i], false, nullptr});
    }
    runner_.run(jobs);
    run_tasks(nodes.size(), static_cast<double>(cells.size()) * kCellCopyCost, tuning_, [&](std::size_t i) {
      write_cells(rules_[nodes[i].tree], own[i], cells.subspan(i * layout_.cell_count, layout_.cell_count));
    });
    for (Node& node : own) pool_.give_back(node.histogram);
    clock_.lap("copy histograms", 2 * static_cast<double>(cells.size_bytes()));
  }

  void write_cells(const SearchRules& rules, const Node& node, std::span<Cell> cells) const {
    std::ranges::fill(cells, empty_cell());
    if (node.histogram == nullptr) return;
    for (std::size_t panel = 0; panel < rules.lane_masks.size(); ++panel) {
      if (rules.lane_masks[panel] != 0) copy_cells(rules, bins_.tile_panels.list[panel], node, cells);
    }
  }

  Rows& rows_;
  const Layout& layout_;
  const ArrangedBins& bins_;
  StageClock& clock_;
  GrowthPlan plan_;
  CpuTuning tuning_;
  std::vector<SearchRules> rules_;  // by tree
  RoundRows round_rows_;
  JobRunner runner_;
  HistogramPool pool_;
  std::vector<Cell> cells_;
};

}  // namespace

std::unique_ptr<Shard> make_shard(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                  const CpuTuning& tuning) {
  return std::make_unique<CpuShard>(rows, bins, clock, plan, tuning);
}

}  // namespace trainer::cpu
