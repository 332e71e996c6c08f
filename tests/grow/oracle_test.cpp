// The oracle against trees worked out on paper, and the reach of the random cases.
#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <map>

#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

// One feature whose default bin is 0, one row per bin, unit hessians and no penalties.
GrowCase one_row_per_bin(const std::vector<float>& gradients, u32 missing_bin, bool categorical) {
  const auto count = static_cast<u32>(gradients.size());
  GrowCase input;
  Dataset& set = input.sets.emplace_back();
  const FeatureLayout feature{count, 0, missing_bin, 0, categorical ? 1U : 0U, 0, 0, 1};
  set.layout = std::make_shared<Layout>(Layout{{feature}, {{0, count - 1}}, count - 1, count - 1});
  set.row_count = count;
  std::vector<u8> bins(set.row_count * kTileColumns);
  for (std::size_t row = 0; row < count; ++row) {
    bins[row * kTileColumns] = static_cast<u8>(row);
    input.gradients.push_back({std::bit_cast<u32>(gradients[row]), std::bit_cast<u32>(1.0F)});
  }
  set.bins = SharedArray(std::move(bins));
  input.largest = {{std::bit_cast<u32>(8.0F), std::bit_cast<u32>(1.0F)}};
  input.plan.features = {{~u64{0}, 0, 0}};
  GrowthRules& rules = input.plan.rules;
  rules = {};
  rules.max_output = kRealHuge;
  rules.row_count = count;
  rules.max_leaves = 2;
  rules.max_depth = rules.max_cat_threshold = kMaxLeaves;
  rules.gradient_bits = rules.hessian_bits = kNarrowBits;
  rules.min_rows = rules.min_category_rows = rules.min_group_rows = 1;
  rules.feature_count = rules.features_per_tree = rules.features_per_node = 1;
  return input;
}

void count_branch_kinds(const GrowCase& input, const Branch& branch, std::map<std::string, int>& seen) {
  const Layout& layout = *input.sets[0].layout;
  const FeatureLayout& feature = layout.features[branch.feature];
  if (feature.categorical != 0) ++seen[splits_by_subset(input.plan.rules, feature) ? "subset" : "one bin"];
  if (feature.categorical == 0 && feature.missing_bin != kNone) ++seen[branch.choice % 2 != 0 ? "left" : "right"];
  if (feature.column_count != 1) {
    ++seen[feature.column_count == 0 ? "sparse" : "long"];
  } else if (layout.columns[feature.first_column].cell_count >= feature.bin_count) {
    ++seen["bundled"];
  }
  if (input.plan.features[branch.feature].monotone != 0) ++seen["monotone"];
}

TEST_CASE("oracle_splits_the_leaf_with_the_greater_gain_first") {
  GrowCase input = one_row_per_bin({-5, -3, 2, 8}, kNone, false);
  input.plan.rules.max_leaves = 3;
  const Outcome outcome = grow_with_oracle(input);
  const GrownTree& tree = outcome.trees[0];
  CHECK(tree.branches == BinnedTree{{0, 3, ~0, 1, {}}, {0, 5, ~1, ~2, {}}});
  CHECK(outcome.grown_leaves[0] == std::vector<u16>{0, 0, 1, 2});
  // 64/2 + 100/2 - 4/4 and 4 + 64 - 100/2.
  const i32 shift = 2 * tree.rules.narrow.gradient - tree.rules.narrow.hessian;
  CHECK(tree.facts[0].gain == real_from(81, shift));
  CHECK(tree.facts[1].gain == real_from(18, shift));
  CHECK(tree.leaves[0] == LeafSums{-(i64{8} << tree.rules.wide.gradient), i64{2} << tree.rules.wide.hessian});
}

TEST_CASE("oracle_sends_missing_rows_to_the_side_they_resemble") {
  CHECK(grow_with_oracle(one_row_per_bin({-4, 4, 4, -4}, 3, false)).grown_leaves[0] == std::vector<u16>{0, 1, 1, 0});
  CHECK(grow_with_oracle(one_row_per_bin({-4, 4, 4, 4}, 3, false)).grown_leaves[0] == std::vector<u16>{0, 1, 1, 1});
}

TEST_CASE("oracle_groups_like_categories_and_keeps_bin_0_right") {
  const Outcome outcome = grow_with_oracle(one_row_per_bin({-4, 4, -4, 4, -4}, 0, true));
  CHECK(outcome.trees[0].branches == BinnedTree{{0, subset_choice(1, 2), ~0, ~1, {0b01010}}});
}

TEST_CASE("fine_sums_keep_the_rows_that_narrow_ones_lose") {
  GrowCase input = one_row_per_bin({8, 0x1p-30F, -0x1p-30F, -0x1p-30F}, kNone, false);
  for (const u32 row : {1, 2, 3}) input.gradients[row].hessian = std::bit_cast<u32>(0x1p-30F);
  const GrownTree tree = grow_with_oracle(input).trees[0];
  const Sums sums = sums_of(tree.total);
  CHECK(sums.gradient == ((i64{1} << 33) - 1) << (tree.rules.narrow.gradient - 30));
  CHECK(sums.hessian == ((i64{1} << 30) + 3) << (tree.rules.narrow.hessian - 30));
}

TEST_CASE("fine_values_are_within_one_part_in_1024_and_hessians_never_round_up") {
  for (u32 index = 0; index < 10000; ++index) {
    const float value =
        std::ldexp(1 + static_cast<float>(draw(1, index) >> 9) * 0x1p-23F, static_cast<int>(index % 40));
    const u32 fine = fine_pair({std::bit_cast<u32>(-value), std::bit_cast<u32>(value)}, {0, 0}, draw(2, index));
    const double spacing = max(1.0, value / 1024.0);
    REQUIRE(std::abs(static_cast<double>(fine_gradient(fine)) + value) < spacing);
    REQUIRE(static_cast<double>(fine_hessian(fine)) <= value);
    REQUIRE(static_cast<double>(fine_hessian(fine)) > value - spacing);
  }
}

TEST_CASE("comparison_names_the_first_difference") {
  const Outcome expected = grow_with_oracle(one_row_per_bin({-5, -3, 2, 8}, kNone, false));
  Outcome actual = expected;
  CHECK(first_difference(expected, actual).empty());
  actual.placed_leaves[0][2] = 0;
  CHECK(first_difference(expected, actual) == "after place_rows, set 0, tree 0, row 2: expected leaf 1; found 0");
  actual.trees[0].leaves[1].hessian += 1;
  CHECK(first_difference(expected, actual).starts_with("tree 0, leaf 1:"));
  actual.trees[0].facts[0].gain += 1;
  CHECK(first_difference(expected, actual).starts_with("tree 0, branch 0:"));
}

TEST_CASE("random_cases_split_on_every_kind_of_feature") {
  std::map<std::string, int> seen;
  for (u64 seed = 0; seed < 60; ++seed) {
    const GrowCase input = random_case(seed);
    for (const GrownTree& tree : grow_with_oracle(input).trees) {
      if (is_empty(tree.total)) ++seen["empty bag"];
      if (tree.rules.fine != 0 && !tree.branches.empty()) ++seen["fine"];
      for (const Branch& branch : tree.branches) count_branch_kinds(input, branch, seen);
    }
  }
  for (const char* kind :
       {"subset", "one bin", "left", "right", "sparse", "long", "bundled", "monotone", "empty bag", "fine"}) {
    INFO(kind);
    CHECK(seen[kind] > 0);
  }
}

}  // namespace
}  // namespace trainer::test
