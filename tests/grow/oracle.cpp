// The plain statement of how a tree grows, which every backend must equal. It shares only the arithmetic of
// shaders/common with them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

struct Leaf {
  NodeState state{};
  std::vector<u32> rows;  // those in the bag
  Split best = no_split();
  std::vector<u32> left_bins;  // of a categorical best, as a list
  Real gain = 0;
};

bool goes_left(const Dataset& set, std::size_t row, const Branch& branch) {
  const FeatureLayout& feature = set.layout->features[branch.feature];
  const u32 bin = set.bin(row, branch.feature);
  if (feature.categorical == 0) return numeric_goes_left(feature, branch.choice, bin);
  return ((branch.left_bins[bin / 32] >> (bin % 32)) & 1) != 0;
}

u16 leaf_of(const Dataset& set, std::size_t row, const BinnedTree& tree) {
  i32 at = tree.empty() ? ~0 : 0;
  while (at >= 0) at = goes_left(set, row, tree[at]) ? tree[at].left : tree[at].right;
  return static_cast<u16>(~at);
}

class Oracle {
 public:
  Oracle(const GrowCase& input, u32 tree)
      : set_(input.sets.front()),
        plan_(input.plan),
        gradients_(std::span(input.gradients).subspan(tree * set_.row_count, set_.row_count)),
        rules_(tree_rules(plan_.rules, input.largest[tree], input.round, tree)) {
    rules_ = refined(plan_.rules, rules_, census());
  }

  [[nodiscard]] GrownTree grow() const {
    GrownTree tree{rules_, empty_cell(), {}, {}, {}};
    std::vector<Leaf> leaves(1);
    for (u32 row = 0; row < set_.row_count; ++row) {
      if (gradients_[row].hessian == kOutOfBag) continue;
      leaves[0].rows.push_back(row);
      tree.total = cell_plus(tree.total, cell_of_row(row));
    }
    if (!leaves[0].rows.empty()) {
      leaves[0].state = root_state(rules_, tree.total);
      search(leaves[0]);
    }
    while (leaves.size() < plan_.rules.max_leaves) {
      const std::optional<u32> next = next_leaf(leaves);
      if (!next) break;
      split(leaves, *next, tree);
    }
    for (const Leaf& leaf : leaves) tree.leaves.push_back(wide_sums(leaf));
    return tree;
  }

 private:
  [[nodiscard]] Cell cell_of_row(u32 row) const { return row_cell(gradients_[row], rules_, set_.row_number(row)); }

  [[nodiscard]] Census census() const {
    const auto faint = [](u32 stored, i32 shift) {
      const double steps = std::abs(std::ldexp(double{std::bit_cast<float>(stored)}, shift));
      return u64{steps > 0 && steps < 1};
    };
    Census all{};
    for (u32 row = 0; row < set_.row_count; ++row) {
      if (gradients_[row].hessian == kOutOfBag) continue;
      all = census_plus(all, {cell_of_row(row), faint(gradients_[row].gradient, rules_.narrow.gradient),
                              faint(gradients_[row].hessian, rules_.narrow.hessian)});
    }
    return all;
  }

  [[nodiscard]] LeafSums wide_sums(const Leaf& leaf) const {
    LeafSums sums;
    for (const u32 row : leaf.rows) {
      sums.gradient += wide_value(gradients_[row].gradient, rules_.wide.gradient);
      sums.hessian += wide_value(gradients_[row].hessian, rules_.wide.hessian);
    }
    return sums;
  }

  [[nodiscard]] std::optional<u32> next_leaf(const std::vector<Leaf>& leaves) const {
    const auto priority = [&](u32 leaf) { return split_priority(plan_.rules, leaves[leaf].state, leaves[leaf].gain); };
    std::optional<u32> next;
    for (u32 leaf = 0; leaf < leaves.size(); ++leaf) {
      if (leaves[leaf].gain == 0) continue;
      if (!next || comes_first(priority(leaf), leaves[leaf].state.path, priority(*next), leaves[*next].state.path)) {
        next = leaf;
      }
    }
    return next;
  }

  void split(std::vector<Leaf>& leaves, u32 number, GrownTree& tree) const {
    const Leaf parent = std::move(leaves[number]);
    const FeatureLayout& feature = set_.layout->features[parent.best.feature];
    const auto index = static_cast<i32>(tree.branches.size());
    Branch branch{parent.best.feature, parent.best.choice, ~static_cast<i32>(number), ~(index + 1), {}};
    if (feature.categorical != 0) branch.left_bins.resize((feature.bin_count + 31) / 32);
    for (const u32 bin : parent.left_bins) branch.left_bins[bin / 32] |= 1U << (bin % 32);
    for (Branch& earlier : tree.branches) {
      if (earlier.left == branch.left) earlier.left = index;
      if (earlier.right == branch.left) earlier.right = index;
    }
    tree.branches.push_back(branch);
    tree.facts.push_back({parent.best.left, parent.gain});

    leaves.emplace_back();
    for (const u32 side : {0U, 1U}) {
      Leaf child;
      child.state = child_state(rules_, parent.state, parent.best.left, feature_l2(plan_.rules, rules_, feature),
                                plan_.features[branch.feature], side);
      for (const u32 row : parent.rows) {
        if (goes_left(set_, row, branch) == (side == 0)) child.rows.push_back(row);
      }
      search(child);
      (side == 0 ? leaves[number] : leaves.back()) = std::move(child);
    }
  }

  void search(Leaf& leaf) const {
    if (!may_split(plan_.rules, leaf.state)) return;
    std::vector<Cell> row_cells;
    row_cells.reserve(leaf.rows.size());
    for (const u32 row : leaf.rows) row_cells.push_back(cell_of_row(row));
    for (u32 number = 0; number < plan_.features.size(); ++number) {
      const FeatureLayout& feature = set_.layout->features[number];
      if (feature.bin_count == 1 || (leaf.state.groups & plan_.features[number].groups) == 0) continue;
      if (!node_draws_feature(plan_.rules, rules_, leaf.state.path, feature_place(plan_.rules, rules_, number)))
        continue;
      std::vector<Cell> bins(feature.bin_count, empty_cell());
      for (std::size_t i = 0; i < leaf.rows.size(); ++i) {
        Cell& bin = bins[set_.bin(leaf.rows[i], number)];
        bin = cell_plus(bin, row_cells[i]);
      }
      if (feature.categorical == 0) {
        try_thresholds(leaf, number, bins);
      } else if (splits_by_subset(plan_.rules, feature)) {
        try_subsets(leaf, number, bins);
      } else {
        try_single_bins(leaf, number, bins);
      }
    }
    leaf.gain = split_gain(rules_, leaf.state, leaf.best.score);
  }

  void offer(Leaf& leaf, u32 feature, u32 choice, Cell left, const std::vector<u32>& left_bins = {}) const {
    const i64 l2 = feature_l2(plan_.rules, rules_, set_.layout->features[feature]);
    const Split split{left, split_score(rules_, leaf.state, left, l2, plan_.features[feature].monotone), feature,
                      choice};
    if (split.score == kNoScore || !is_better(split, leaf.best)) return;
    leaf.best = split;
    leaf.left_bins = left_bins;
  }

  // Whether extra_trees, if it is on, draws `index` from `count`.
  [[nodiscard]] bool is_drawn(const Leaf& leaf, u32 feature, u32 index, u32 count) const {
    return plan_.rules.extra_trees == 0 || index == drawn_threshold(rules_, leaf.state.path, feature, count);
  }

  void try_thresholds(Leaf& leaf, u32 number, const std::vector<Cell>& bins) const {
    const FeatureLayout& feature = set_.layout->features[number];
    const Cell missing = feature.missing_bin == kNone ? empty_cell() : bins[feature.missing_bin];
    Cell left = empty_cell();
    for (u32 threshold = 0; threshold < value_bin_count(feature); ++threshold) {
      left = cell_plus(left, bins[threshold]);
      if (plan_.rules.extra_trees == 0 && is_empty(bins[threshold])) continue;
      if (!is_drawn(leaf, number, threshold, max(1U, value_bin_count(feature) - 1))) continue;
      if (is_empty(missing)) {
        offer(leaf, number, plain_choice(feature, threshold), left);
      } else {
        offer(leaf, number, 2 * threshold, left);
        offer(leaf, number, 2 * threshold + 1, cell_plus(left, missing));
      }
    }
  }

  void try_single_bins(Leaf& leaf, u32 number, const std::vector<Cell>& bins) const {
    const auto bin_count = static_cast<u32>(bins.size());
    for (u32 bin = 1; bin < bin_count; ++bin) {
      if (is_drawn(leaf, number, bin - 1, bin_count - 1)) offer(leaf, number, bin, bins[bin], {bin});
    }
  }

  void try_subsets(Leaf& leaf, u32 number, const std::vector<Cell>& bins) const {
    std::vector<u32> order;
    for (u32 bin = 1; bin < bins.size(); ++bin) {
      if (count_of(bins[bin]) >= plan_.rules.min_category_rows) order.push_back(bin);
    }
    std::ranges::sort(order, {}, [&](u32 bin) { return category_key(rules_, sums_of(bins[bin]), bin); });
    const u32 longest = max_subset_length(plan_.rules, static_cast<u32>(order.size()));
    for (const u32 end : {0U, 1U}) {
      Cell left = empty_cell();
      u32 last_rows = 0;
      for (u32 length = 1; length <= longest; ++length) {
        left = cell_plus(left, bins[order[length - 1]]);
        if (!is_drawn(leaf, number, length - 1, longest)) continue;
        if (!ends_group(plan_.rules, rules_, leaf.state, left, last_rows)) continue;
        last_rows = count_of(left);
        offer(leaf, number, subset_choice(end, length), left, {order.begin(), order.begin() + length});
      }
      std::ranges::reverse(order);
    }
  }

  const Dataset& set_;
  const GrowthPlan& plan_;
  std::span<const GradientPair> gradients_;
  TreeRules rules_;
};

}  // namespace

Cell row_cell(GradientPair pair, const TreeRules& rules, u32 row_number) {
  const u32 noise = draw(rules.rounding_key, row_number);
  return rules.fine != 0 ? cell_of_fine(fine_pair(pair, rules.narrow, noise))
                         : cell_of_narrow(narrow_pair(pair, rules.narrow, noise));
}

Outcome grow_with_oracle(const GrowCase& input) {
  Outcome outcome;
  for (u32 tree = 0; tree < input.plan.tree_count; ++tree) outcome.trees.push_back(Oracle(input, tree).grow());
  for (const Dataset& set : input.sets) {
    std::vector<u16>& leaves = outcome.grown_leaves.emplace_back();
    for (const GrownTree& tree : outcome.trees) {
      for (std::size_t row = 0; row < set.row_count; ++row) leaves.push_back(leaf_of(set, row, tree.branches));
    }
  }
  outcome.placed_leaves = outcome.grown_leaves;
  return outcome;
}

}  // namespace trainer::test
