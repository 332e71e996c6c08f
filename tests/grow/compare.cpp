#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

std::string describe(Cell cell) {
  const Sums sums = sums_of(cell);
  return fmt::format("(gradient {}, hessian {}, {} rows)", sums.gradient, sums.hessian, sums.count);
}

std::string describe_branch(const GrownTree& tree, std::size_t index) {
  if (index >= tree.branches.size() || index >= tree.facts.size()) return "no branch";
  const Branch& branch = tree.branches[index];
  std::string text = fmt::format("feature {}, choice {:#x}, left {}, gain {:#x}", branch.feature, branch.choice,
                                 describe(tree.facts[index].left), tree.facts[index].gain);
  for (const u32 word : branch.left_bins) text += fmt::format(" {:08x}", word);
  return text;
}

std::string describe_links(const GrownTree& tree, std::size_t index) {
  return fmt::format("children {} and {}", tree.branches[index].left, tree.branches[index].right);
}

std::string describe_leaf(const GrownTree& tree, std::size_t index) {
  if (index >= tree.leaves.size()) return "no leaf";
  return fmt::format("gradient {}, hessian {}", tree.leaves[index].gradient, tree.leaves[index].hessian);
}

std::string describe_root(const GrownTree& tree, std::size_t /*index*/) {
  const TreeRules& rules = tree.rules;
  return fmt::format("{} with narrow shifts {} {} and wide shifts {} {}", describe(tree.total), rules.narrow.gradient,
                     rules.narrow.hessian, rules.wide.gradient, rules.wide.hessian);
}

std::string tree_difference(const GrownTree& expected, const GrownTree& actual) {
  struct Part {
    const char* name;
    std::size_t count;
    std::string (*describe)(const GrownTree&, std::size_t);
  };
  // Links come after splits, since a wrong late split also changes an early branch's links.
  for (const Part& part : {Part{"root", 1, describe_root},
                           Part{"branch", max(expected.branches.size(), actual.branches.size()), describe_branch},
                           Part{"branch", expected.branches.size(), describe_links},
                           Part{"leaf", max(expected.leaves.size(), actual.leaves.size()), describe_leaf}}) {
    for (std::size_t index = 0; index < part.count; ++index) {
      const std::string wanted = part.describe(expected, index);
      const std::string found = part.describe(actual, index);
      if (wanted != found) return fmt::format("{} {}: expected {}; found {}", part.name, index, wanted, found);
    }
  }
  return {};
}

std::string leaf_difference(const LeafNumbers& expected, const LeafNumbers& actual, std::size_t tree_count) {
  if (expected.size() != actual.size())
    return fmt::format("expected {} sets; found {}", expected.size(), actual.size());
  for (std::size_t set = 0; set < expected.size(); ++set) {
    if (expected[set].size() != actual[set].size()) {
      return fmt::format("set {}: expected {} leaf numbers; found {}", set, expected[set].size(), actual[set].size());
    }
    const auto [wanted, found] = std::ranges::mismatch(expected[set], actual[set]);
    if (wanted == expected[set].end()) continue;
    const std::size_t row_count = expected[set].size() / tree_count;
    const std::size_t at = wanted - expected[set].begin();
    return fmt::format("set {}, tree {}, row {}: expected leaf {}; found {}", set, at / row_count, at % row_count,
                       *wanted, *found);
  }
  return {};
}

}  // namespace

std::vector<BinnedTree> branches_of(const std::vector<GrownTree>& trees) {
  std::vector<BinnedTree> branches(trees.size());
  std::ranges::transform(trees, branches.begin(), &GrownTree::branches);
  return branches;
}

std::string first_difference(const Outcome& expected, const Outcome& actual) {
  const std::size_t tree_count = expected.trees.size();
  if (actual.trees.size() != tree_count) {
    return fmt::format("expected {} trees; found {}", tree_count, actual.trees.size());
  }
  for (std::size_t tree = 0; tree < tree_count; ++tree) {
    const std::string difference = tree_difference(expected.trees[tree], actual.trees[tree]);
    if (!difference.empty()) return fmt::format("tree {}, {}", tree, difference);
  }
  const std::string grown = leaf_difference(expected.grown_leaves, actual.grown_leaves, tree_count);
  if (!grown.empty()) return "after grow, " + grown;
  const std::string placed = leaf_difference(expected.placed_leaves, actual.placed_leaves, tree_count);
  return placed.empty() ? placed : "after place_rows, " + placed;
}

u32 case_count(u32 wanted) { return std::getenv("TRAINER_FEW_CASES") == nullptr ? wanted : (wanted + 11) / 12; }

std::string first_failure(const Runner& run, u64 first_seed, u32 count, const CaseLimits& limits) {
  for (u64 seed = first_seed; seed < first_seed + case_count(count); ++seed) {
    const GrowCase input = random_case(seed, limits);
    const std::string difference = first_difference(grow_with_oracle(input), run(input));
    if (difference.empty()) continue;
    return fmt::format("seed {} ({} rows, {} features): {}", seed, input.sets[0].row_count, input.plan.features.size(),
                       difference);
  }
  return {};
}

}  // namespace trainer::test
