#include <fmt/core.h>

#include <algorithm>

#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

struct NarrowRow {
  u32 row;
  Cell value;
};

// A node, with its rows found one by one.
struct KnownNode {
  ShardNode node;
  i32 link;  // as in Branch
  std::vector<NarrowRow> rows;
};

KnownNode known_root(const GrowCase& input, const GrownTree& grown, u32 tree) {
  const Dataset& set = input.sets.front();
  KnownNode root{{tree, 0, 0, count_of(grown.total)}, grown.branches.empty() ? ~0 : 0, {}};
  for (u32 row = 0; row < set.row_count; ++row) {
    const GradientPair pair = input.gradients[tree * set.row_count + row];
    if (pair.hessian == kOutOfBag) continue;
    root.rows.push_back({row, row_cell(pair, grown.rules, set.row_number(row))});
  }
  return root;
}

// Branch i's children are nodes 2i + 1 and 2i + 2.
KnownNode known_child(const Dataset& set, const KnownNode& parent, const Branch& branch, bool is_left) {
  const FeatureLayout& feature = set.layout->features[branch.feature];
  KnownNode child{{parent.node.tree, 2 * static_cast<u32>(parent.link) + (is_left ? 1 : 2), parent.node.depth + 1, 0},
                  is_left ? branch.left : branch.right,
                  {}};
  for (const NarrowRow& row : parent.rows) {
    const u32 bin = set.bin(row.row, branch.feature);
    const bool goes_left = feature.categorical != 0 ? ((branch.left_bins[bin / 32] >> (bin % 32)) & 1) != 0
                                                    : numeric_goes_left(feature, branch.choice, bin);
    if (goes_left == is_left) child.rows.push_back(row);
  }
  child.node.row_count = static_cast<u32>(child.rows.size());
  return child;
}

bool is_same(Cell a, Cell b) { return a.first == b.first && a.second == b.second; }

std::string histogram_difference(const GrowCase& input, const TreeRules& rules, const KnownNode& known,
                                 std::span<const Cell> cells) {
  const Dataset& set = input.sets.front();
  for (u32 number = 0; number < set.layout->features.size(); ++number) {
    if (feature_place(input.plan.rules, rules, number) >= input.plan.rules.features_per_tree) continue;
    const FeatureLayout& feature = set.layout->features[number];
    std::vector<Cell> bins(feature.bin_count, empty_cell());
    for (const NarrowRow& row : known.rows) {
      Cell& sum = bins[set.bin(row.row, number)];
      sum = cell_plus(sum, row.value);
    }
    for (u32 bin = 0; bin < feature.bin_count; ++bin) {
      if (bin == feature.default_bin || is_same(bins[bin], cells[cell_of_bin(feature, bin)])) continue;
      return fmt::format("tree {}, node {}, feature {}, bin {}: expected {} rows; found {}, or other sums",
                         known.node.tree, known.node.number, number, bin, count_of(bins[bin]),
                         count_of(cells[cell_of_bin(feature, bin)]));
    }
  }
  return {};
}

std::string wave_difference(const GrowCase& input, const Outcome& expected, Shard& shard,
                            std::span<const ShardSplit> splits, const std::vector<KnownNode>& wave) {
  const std::size_t cell_count = input.sets.front().layout->cell_count;
  std::vector<ShardNode> nodes(wave.size());
  std::ranges::transform(wave, nodes.begin(), &KnownNode::node);
  std::vector<Cell> cells(nodes.size() * cell_count, empty_cell());
  for (const std::span<const Cell> part : shard.wave(splits, nodes)) {
    std::ranges::transform(cells, part, cells.begin(), cell_plus);
  }
  std::string difference;
  for (std::size_t i = 0; i < wave.size() && difference.empty(); ++i) {
    difference = histogram_difference(input, expected.trees[nodes[i].tree].rules, wave[i],
                                      std::span(cells).subspan(i * cell_count, cell_count));
  }
  return difference;
}

// Lists the wave's splits, and returns their children.
std::vector<KnownNode> split_wave(const GrowCase& input, const Outcome& expected, const std::vector<KnownNode>& wave,
                                  std::vector<ShardSplit>& splits) {
  splits.clear();
  std::vector<KnownNode> children;
  for (const KnownNode& known : wave) {
    if (known.link < 0) continue;
    const Branch& branch = expected.trees[known.node.tree].branches[known.link];
    splits.push_back(
        {known.node, 2 * static_cast<u32>(known.link) + 1, branch.feature, branch.choice, branch.left_bins});
    for (const bool is_left : {true, false})
      children.push_back(known_child(input.sets.front(), known, branch, is_left));
  }
  return children;
}

}  // namespace

std::string first_shard_difference(const GrowCase& input, const Outcome& expected, Shard& shard,
                                   const std::function<LeafNumbers()>& take_leaves) {
  const std::vector<Census> censuses = shard.plant(input.round, shard.largest());
  const auto is_fine = [&](const Census& census) { return needs_fine_sums(input.plan.rules, census); };
  std::vector<Cell> totals =
      std::ranges::any_of(censuses, is_fine) ? shard.refine(censuses) : std::vector<Cell>(censuses.size());
  for (u32 tree = 0; tree < totals.size(); ++tree) {
    if (!is_fine(censuses[tree])) totals[tree] = censuses[tree].total;
  }
  std::vector<KnownNode> wave;
  for (u32 tree = 0; tree < totals.size(); ++tree) wave.push_back(known_root(input, expected.trees[tree], tree));
  for (std::vector<ShardSplit> splits; !wave.empty(); wave = split_wave(input, expected, wave, splits)) {
    std::string difference = wave_difference(input, expected, shard, splits, wave);
    if (!difference.empty()) return difference;
  }
  const std::vector<BinnedTree> branches = branches_of(expected.trees);
  const std::vector<std::vector<LeafSums>> leaves = shard.sum_leaves(branches);
  Outcome actual{expected.trees, take_leaves(), {}};
  for (std::size_t tree = 0; tree < actual.trees.size(); ++tree) {
    actual.trees[tree].total = totals.at(tree);
    actual.trees[tree].leaves = leaves.at(tree);
  }
  shard.place_rows(branches);
  actual.placed_leaves = take_leaves();
  return first_difference(expected, actual);
}

}  // namespace trainer::test
