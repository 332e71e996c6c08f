// Trees grown by a team of CPU shards against the oracle's, with each way of dividing the work.
#include "engine/backend/cluster/grower.h"

#include <algorithm>
#include <catch2/catch.hpp>

#include "engine/backend/cluster/threads.h"
#include "engine/backend/cpu/grow/shard.h"
#include "engine/dataset/division.h"
#include "tests/grow/cases.h"

namespace trainer::test {
namespace {

cpu::Rows rows_of(const GrowCase& input, std::size_t first, std::size_t end) {
  const Dataset& train = input.sets.front();
  cpu::Rows rows;
  for (const Dataset& set : input.sets) rows.sets.push_back({&set == &train ? slice_rows(set, first, end) : set, {}});
  rows.prepare(input.plan.tree_count);
  for (std::size_t tree = 0; tree < input.plan.tree_count; ++tree) {
    std::copy_n(&input.gradients[tree * train.row_count + first], end - first, &rows.gradients[tree * (end - first)]);
  }
  if (end == train.row_count) rows.largest = input.largest;
  return rows;
}

// Copies a member's leaf numbers to their places among all, and overwrites them.
void take_leaves(cpu::Rows& rows, std::size_t first, LeafNumbers& all) {
  const std::size_t tree_count = rows.largest.size();
  const std::size_t count = rows.sets.front().data.row_count;
  for (std::size_t tree = 0; tree < tree_count; ++tree) {
    std::copy_n(&rows.sets.front().leaves[tree * count], count,
                &all.front()[tree * all.front().size() / tree_count + first]);
  }
  for (std::size_t set = 0; set < rows.sets.size(); ++set) {
    if (set > 0 && first == 0) all[set].assign(rows.sets[set].leaves.begin(), rows.sets[set].leaves.end());
    std::ranges::fill(rows.sets[set].leaves, 0xffff);
  }
}

// The trees are those of the last member.
Outcome grow_in_team(const GrowCase& input, const std::vector<double>& shares, const cluster::TeamTuning& tuning) {
  std::vector<std::size_t> cuts = cut_rows(input.sets.front(), shares);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  Outcome outcome;
  outcome.grown_leaves.resize(input.sets.size());
  outcome.grown_leaves.front().resize(input.gradients.size());
  outcome.placed_leaves = outcome.grown_leaves;
  cluster::Threads threads(cuts.size() - 1);
  threads.run([&](std::size_t rank) {
    cpu::Rows rows = rows_of(input, cuts[rank], cuts[rank + 1]);
    std::vector<Dataset> sets;
    for (const cpu::SetRows& set : rows.sets) sets.push_back(set.data);
    const cpu::ArrangedBins bins(sets);
    cpu::StageClock clock;
    const auto grower = cluster::make_grower(threads.team(rank), *input.sets.front().layout, clock,
                                             cpu::make_shard(rows, bins, clock, input.plan), input.plan, tuning);
    grower->grow(input.round + 1);  // leaves its traces in all reused memory
    const std::vector<GrownTree> trees = grower->grow(input.round);
    take_leaves(rows, cuts[rank], outcome.grown_leaves);
    grower->place_rows(branches_of(trees));
    take_leaves(rows, cuts[rank], outcome.placed_leaves);
    if (rank + 2 == cuts.size()) outcome.trees = trees;
  });
  return outcome;
}

std::string team_failure(const std::vector<double>& shares, const cluster::TeamTuning& tuning, u64 first_seed,
                         u32 count, const CaseLimits& limits = {}) {
  return first_failure([&](const GrowCase& input) { return grow_in_team(input, shares, tuning); }, first_seed,
                       case_count(count), limits);
}

TEST_CASE("team_grows_the_oracle's_trees") {
  CHECK(team_failure({1, 1}, {}, 0, 60) == std::string());
  CHECK(team_failure({5, 0.01, 2}, {.look_ahead = false}, 100, 30) == std::string());
  CHECK(team_failure({1, 1, 1, 1, 1, 1, 1}, {}, 200, 15, {.max_features = 5}) == std::string());
  CHECK(team_failure({1, 2}, {}, 300, 3, {.max_rows = 5000, .max_features = 100, .max_leaves = 300}) == std::string());
}

TEST_CASE("team_grows_the_oracle's_trees_in_little_memory") {
  CHECK(team_failure({1, 2}, {.exchange_bytes = 1, .piece_cells = 1}, 400, 20) == std::string());
  CHECK(team_failure({1, 2}, {.histogram_budget_bytes = 0}, 500, 15) == std::string());
  CHECK(team_failure({1, 2}, {.histogram_budget_bytes = 30000}, 600, 20) == std::string());
}

TEST_CASE("team_grows_the_oracle's_trees_where_sums_pass_32_bits") {
  CHECK(team_failure({1, 9}, {}, 700, 4,
                     {.min_rows = 200000, .max_rows = 280000, .max_features = 3, .max_leaves = 6}) == std::string());
}

}  // namespace
}  // namespace trainer::test
