#include "engine/backend/vulkan/grow/outcome.h"

#include <cassert>

namespace trainer::vulkan {
namespace {

Outcome::Arrays make_arrays(const compute::Device& device, std::size_t tree_count, std::size_t max_leaves,
                            std::size_t category_words, compute::Placement placement) {
  const std::size_t leaf_count = tree_count * max_leaves;
  const std::size_t leaf_bytes = sizeof(DeviceBranch) + sizeof(LeafSums) + category_words * sizeof(u32);
  Outcome::Arrays arrays;
  arrays.all = compute::Buffer(device, tree_count * sizeof(TreeState) + leaf_count * leaf_bytes, "trees", placement);
  std::size_t used_bytes = 0;
  const auto take = [&]<typename T>(compute::Tensor<T>& tensor, std::size_t count) {
    tensor = compute::Tensor<T>(arrays.all.slice_bytes(used_bytes, count * sizeof(T)));
    used_bytes += count * sizeof(T);
  };
  take(arrays.trees, tree_count);
  take(arrays.branches, leaf_count);
  take(arrays.leaf_sums, leaf_count);
  take(arrays.branch_bins, leaf_count * category_words);
  return arrays;
}

}  // namespace

Outcome::Outcome(const compute::Device& device, u32 tree_count, u32 max_leaves, u32 category_words)
    : max_leaves_(max_leaves),
      category_words_(category_words),
      device_(make_arrays(device, tree_count, max_leaves, category_words, compute::Placement::kDevice)),
      host_(make_arrays(device, tree_count, max_leaves, category_words, compute::Placement::kHostReads)) {
  device_.all.fill(0);
}

bool Outcome::is_sound(const Layout& layout) const {
  for (std::size_t tree = 0; tree < host_.trees.size(); ++tree) {
    const u32 count = host_.trees.host()[tree].split_count;
    if (count >= max_leaves_) return false;
    const auto is_link = [&](i32 link) {
      return link < 0 ? static_cast<u32>(~link) <= count : static_cast<u32>(link) < count;
    };
    for (const DeviceBranch& branch : host_.branches.host().subspan(tree * max_leaves_, count)) {
      if (branch.feature >= layout.features.size() || !is_link(branch.left) || !is_link(branch.right)) return false;
    }
  }
  return true;
}

std::vector<GrownTree> Outcome::decode(const Layout& layout) const {
  std::vector<GrownTree> trees;
  for (const TreeState& state : host_.trees.host()) {
    const std::size_t first = trees.size() * max_leaves_;
    const auto branches = host_.branches.host().subspan(first, state.split_count);
    const auto leaves = host_.leaf_sums.host().subspan(first, state.split_count + 1);
    GrownTree& tree = trees.emplace_back(GrownTree{state.rules, state.total, {}, {}, {leaves.begin(), leaves.end()}});
    tree.branches.reserve(branches.size());
    tree.facts.reserve(branches.size());
    for (const DeviceBranch& found : branches) {
      const std::size_t first_word = (first + tree.branches.size()) * category_words_;
      Branch& branch = tree.branches.emplace_back(Branch{found.feature, found.choice, found.left, found.right, {}});
      tree.facts.push_back({found.left_sums, found.gain});
      const FeatureLayout& feature = layout.features[found.feature];
      if (feature.categorical == 0) continue;
      const auto words = host_.branch_bins.host().subspan(first_word, (feature.bin_count + 31) / 32);
      branch.left_bins.assign(words.begin(), words.end());
    }
  }
  return trees;
}

Outcome::Encoded Outcome::encode(std::span<const BinnedTree> trees, std::span<const TreeRules> rules) const {
  std::vector<TreeState> states(trees.size());
  std::vector<DeviceBranch> branches(device_.branches.size());
  std::vector<u32> words(device_.branch_bins.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    assert(trees[tree].size() < max_leaves_);
    if (!rules.empty()) states[tree].rules = rules[tree];
    states[tree].finished = 1;
    states[tree].split_count = static_cast<u32>(trees[tree].size());
    std::size_t at = tree * max_leaves_;
    for (const Branch& branch : trees[tree]) {
      branches[at] = {branch.feature, branch.choice, branch.left, branch.right, {}, 0, 0};
      std::ranges::copy(branch.left_bins, words.data() + at * category_words_);
      ++at;
    }
  }
  return {std::move(states), std::move(branches), std::move(words)};
}

void Outcome::upload(std::span<const BinnedTree> trees) const {
  const Encoded encoded = encode(trees, {});
  device_.trees.write(encoded.states);
  device_.branches.write(encoded.branches);
  device_.branch_bins.write(encoded.words);
}

void Outcome::send(compute::Ferry& ferry, std::span<const BinnedTree> trees, std::span<const TreeRules> rules) const {
  const Encoded encoded = encode(trees, rules);
  ferry.send(device_.trees.address(), encoded.states);
  ferry.send(device_.branches.address(), encoded.branches);
  ferry.send(device_.branch_bins.address(), encoded.words);
}

}  // namespace trainer::vulkan
