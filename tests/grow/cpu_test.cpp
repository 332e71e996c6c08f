// The CPU grower and shard against the oracle, with each instruction set and each way of dividing the work.
#include <algorithm>
#include <catch2/catch.hpp>

#include "engine/backend/cpu/grow/category_order.h"
#include "engine/backend/cpu/grow/grower.h"
#include "engine/backend/cpu/grow/node_draws.h"
#include "engine/backend/cpu/grow/shard.h"
#include "engine/base/parallel.h"
#include "engine/base/vectors.h"
#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

LeafNumbers take_leaves(cpu::Rows& rows) {
  LeafNumbers leaves;
  for (cpu::SetRows& set : rows.sets) {
    leaves.emplace_back(set.leaves.begin(), set.leaves.end());
    std::ranges::fill(set.leaves, 0xffff);
  }
  return leaves;
}

cpu::Rows rows_of(const GrowCase& input) {
  cpu::Rows rows;
  for (const Dataset& set : input.sets) rows.sets.push_back({set, {}});
  rows.prepare(input.plan.tree_count);
  std::ranges::copy(input.gradients, rows.gradients.begin());
  rows.largest = input.largest;
  return rows;
}

Outcome grow_on_cpu(const GrowCase& input, const cpu::CpuTuning& tuning) {
  cpu::Rows rows = rows_of(input);
  const cpu::ArrangedBins bins(input.sets);
  cpu::StageClock clock;
  const auto grower = cpu::make_grower(rows, bins, clock, input.plan, tuning);
  grower->grow(input.round + 1);  // leaves its traces in all reused memory
  take_leaves(rows);
  Outcome outcome;
  outcome.trees = grower->grow(input.round);
  outcome.grown_leaves = take_leaves(rows);
  grower->place_rows(branches_of(outcome.trees));
  outcome.placed_leaves = take_leaves(rows);
  return outcome;
}

std::string grower_difference(const GrowCase& input, const Outcome& expected, const cpu::CpuTuning& tuning) {
  return first_difference(expected, grow_on_cpu(input, tuning));
}

std::string shard_difference(const GrowCase& input, const Outcome& expected, const cpu::CpuTuning& tuning) {
  cpu::Rows rows = rows_of(input);
  const cpu::ArrangedBins bins(input.sets);
  cpu::StageClock clock;
  return first_shard_difference(input, expected, *cpu::make_shard(rows, bins, clock, input.plan, tuning),
                                [&] { return take_leaves(rows); });
}

struct Setup {
  std::string name;
  int threads;
  cpu::CpuTuning tuning;
};

std::vector<Setup> all_setups() {
  std::vector<Setup> setups;
  for (const std::size_t bytes : {16, 32, 64}) {
    limit_vector_bytes(bytes);
    if (vector_bytes() == bytes) setups.push_back({std::to_string(bytes) + "-byte vectors", 1, {}});
  }
  setups.push_back({"no histogram kept", 1, {.histogram_budget_bytes = 1}});
  setups.push_back({"default", 3, {}});
  setups.push_back({"tiny tasks", 3, {.least_task_cost = 1, .least_block_rows = 1, .kept_cost_per_byte = 0}});
  setups.push_back({"by column", 3, {.least_task_cost = 100, .always_sums_columns = true}});
  return setups;
}

void check_cases(decltype(grower_difference) difference, u64 first_seed, u32 wanted, const CaseLimits& limits) {
  const u32 count = case_count(wanted);
  std::vector<GrowCase> inputs;
  std::vector<Outcome> expected;
  for (u32 i = 0; i < count; ++i) {
    inputs.push_back(random_case(first_seed + i, limits));
    expected.push_back(grow_with_oracle(inputs.back()));
  }
  for (const Setup& setup : all_setups()) {
    set_thread_count(setup.threads);
    for (u32 i = 0; i < count; ++i) {
      INFO(setup.name << ", " << setup.threads << " threads, seed " << first_seed + i);
      REQUIRE(difference(inputs[i], expected[i], setup.tuning) == std::string());
    }
  }
  set_thread_count(0);
}

TEST_CASE("cpu_grower_equals_oracle_on_small_tables") { check_cases(grower_difference, 0, 250, {}); }

TEST_CASE("cpu_grower_equals_oracle_on_wide_tables_with_many_leaves") {
  check_cases(grower_difference, 1000, 12, {.max_rows = 5000, .max_features = 200, .max_leaves = 300});
}

TEST_CASE("cpu_grower_equals_oracle_where_sums_pass_32_bits") {
  check_cases(grower_difference, 2000, 12,
              {.min_rows = 60000, .max_rows = 280000, .max_features = 6, .max_leaves = 12});
}

TEST_CASE("cpu_shard_sums_the_rows_of_the_oracle's_nodes") {
  check_cases(shard_difference, 3000, 40, {.max_rows = 1000, .max_leaves = 12});
  check_cases(shard_difference, 4000, 2, {.min_rows = 140000, .max_rows = 150000, .max_features = 3, .max_leaves = 3});
}

TEST_CASE("a_node_draws_the_features_that_the_shared_rules_draw") {
  limit_vector_bytes(GENERATE(16, 32, 64));
  const Layout layout;
  const cpu::Panels panels;
  for (const u32 count : {2, 15, 16, 33, 63, 64, 255, 256, 1500}) {
    GrowthPlan plan{.rules = {}, .features = std::vector<FeatureRules>(count + 3, {~u64{0}, 0, 0})};
    plan.rules.feature_count = count + 3;
    plan.rules.features_per_tree = count;
    plan.rules.features_per_node = count / 2;
    cpu::SearchRules rules(layout, panels, plan);
    rules.start_tree(tree_rules(plan.rules, {}, count, 0));
    cpu::NodeDraws draws(cpu::tile_kernels());
    u32 wrong = 0;
    for (const u64 path : {1, 2, 1, 3, 2, 2, 4}) {
      NodeState node{};
      node.path = path;
      node.groups = 1;
      draws.aim(rules, node);
      for (u32 feature = 0; feature < count + 3; ++feature)
        wrong += draws.may_use(feature) != node_draws_feature(plan.rules, rules.tree, path, rules.places[feature]);
    }
    INFO(count << " features");
    CHECK(wrong == 0);
  }
}

TEST_CASE("categories_have_the_order_of_their_exact_keys_however_close") {
  GrowthRules rules{};
  rules.min_category_rows = 1;
  rules.max_cat_threshold = 32;
  const TreeRules tree{};
  const i64 spread = GENERATE(1, 50, 1 << 20);
  for (const u32 count : {5, 60, 2000}) {
    std::vector<Cell> bins;
    std::vector<u64> exact;
    for (u32 bin = 0; bin < count; ++bin) {
      const i64 size = (i64{1} << 36) + draw_below(1, bin, spread);
      bins.push_back(make_cell(bin % 2 == 0 ? size : -size, (u64{1} << 35) + draw_below(2, bin, spread), 1 << 22));
      if (bin != 0) exact.push_back(category_key(tree, sums_of(bins.back()), bin));
    }
    std::ranges::sort(exact);
    std::vector<u64> keys;
    const u32 longest = cpu::order_categories(rules, tree, bins, keys);
    REQUIRE(longest == max_subset_length(rules, count - 1));
    const auto is_same_bin = [](u64 a, u64 b) { return static_cast<u16>(a) == static_cast<u16>(b); };
    CHECK(std::equal(keys.begin(), keys.begin() + longest, exact.begin(), is_same_bin));
    CHECK(std::equal(keys.rbegin(), keys.rbegin() + longest, exact.rbegin(), is_same_bin));
  }
}

TEST_CASE("siblings_share_the_arrangement_of_the_same_bins_while_one_holds_it") {
  const std::vector<Dataset> sets = random_case(0, {.min_rows = 10}).sets;
  std::vector<Dataset> others = sets;
  others.front().labels = {};
  cpu::BinShelf shelf;
  std::shared_ptr<const cpu::ArrangedBins> bins = shelf.arrange(sets);
  CHECK(shelf.arrange(others) == bins);
  --others.front().row_count;
  CHECK(shelf.arrange(others) != bins);
  CHECK(shelf.arrange(random_case(0, {.min_rows = 10}).sets) != bins);
  const std::weak_ptr<const cpu::ArrangedBins> left = std::exchange(bins, nullptr);
  CHECK(left.expired());
}

}  // namespace
}  // namespace trainer::test
