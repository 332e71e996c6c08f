#include "engine/backend/cpu/grow/grove.h"

#include <algorithm>
#include <cmath>

#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

// A split is too much for one thread if it exceeds most of a thread's share of the wave by this many least tasks.
constexpr double kFairShare = 0.9;
constexpr double kMostExcessTasks = 1;
// Whole splits take one hand-over where the stages apart take two, so half the work is worth a thread.
constexpr double kWholeSplitWorth = 2;
constexpr u32 kLoneThreadDivisor = 16;

// A small tree on a small table has too few tiles and nodes to occupy many threads, and sharing one tile's rows
// among them costs as much as counting a few thousand rows.
const Panels& choose_panels(const ArrangedBins& bins, const GrowthPlan& plan, const CpuTuning& tuning) {
  constexpr double kLeavesPerThread = 4;
  constexpr u32 kLeastLeaves = 32;  // so that it takes 8 threads
  constexpr double kCodesPerThread = 250000;
  const double trees_per_thread = static_cast<double>(plan.tree_count) / static_cast<double>(tuning.threads());
  const auto panel_count = static_cast<double>(bins.tile_panels.list.size());
  const double code_count = bins.tile_panels.codes_per_row * static_cast<double>(plan.rules.row_count);
  const bool is_small = trees_per_thread * panel_count * max(plan.rules.max_leaves, kLeastLeaves) <= kLeavesPerThread &&
                        trees_per_thread * code_count <= kCodesPerThread;
  return is_small || tuning.always_sums_columns ? bins.column_panels : bins.tile_panels;
}

// The nodes that keep histograms have no row in common, so a least size bounds their number.
double least_kept_rows(const Panels& panels, const GrowthPlan& plan, std::size_t row_count, const CpuTuning& tuning) {
  const auto bytes = static_cast<double>(panels.histogram_bytes);
  double worthwhile = bytes * tuning.kept_cost_per_byte / max(1.0, panels.codes_per_row);
  // A small node that keeps nothing sums and searches only what it draws, which saves up to this factor.
  const GrowthRules& rules = plan.rules;
  const double saving = rules.extra_trees != 0
                            ? kCounterRows
                            : std::pow(1.0 * rules.features_per_tree / max(1U, rules.features_per_node), 3);
  worthwhile = max(worthwhile, min(worthwhile * saving, kCounterRows + 1.0));
  const double affordable = static_cast<double>(tuning.histogram_budget_bytes) / max(1.0, bytes * plan.tree_count);
  return affordable >= plan.rules.max_leaves ? worthwhile
                                             : max(worthwhile, static_cast<double>(row_count) / affordable);
}

WaveLimits wave_limits(const Panels& panels, const GrowthPlan& plan, std::size_t row_count, const CpuTuning& tuning) {
  WaveLimits limits{.histogram_bytes = panels.histogram_bytes,
                    .least_kept_rows = least_kept_rows(panels, plan, row_count, tuning),
                    .look_ahead = tuning.threads() > 1};
  // Few threads are kept busy by few nodes, and those are seldom wasted.
  limits.look_ahead_divisor = max(limits.look_ahead_divisor, kLoneThreadDivisor / static_cast<u32>(tuning.threads()));
  if (tuning.threads() > 1) limits.least_shared_rows = max<double>(limits.least_kept_rows, kCounterRows);
  return limits;
}

}  // namespace

Grove::Grove(Rows& rows, const ArrangedBins& bins, StageClock& clock, GrowthPlan plan, const CpuTuning& tuning)
    : rows_(rows),
      columns_(bins.columns.front()),
      panels_(choose_panels(bins, plan, tuning)),
      clock_(clock),
      plan_(std::move(plan)),
      tuning_(tuning),
      waves_(*rows.sets.front().data.layout, panels_, plan_,
             wave_limits(panels_, plan_, rows.sets.front().data.row_count, tuning), tuning),
      by_tree_(plan_.tree_count),
      round_rows_(rows, bins.columns, clock, plan_.tree_count, tuning),
      runner_(rows.sets.front().data, columns_, panels_, clock, tuning) {}

void Grove::grow(u32 round, u32 first_tree, std::span<GrownTree> grown) {
  clock_.start();
  plant(round, first_tree);
  list_jobs();
  runner_.run(jobs_);
  while (choose_splits()) run_wave();
  harvest(grown);
}

void Grove::place_rows(u32 first_tree, std::span<const BinnedTree> trees) {
  clock_.start();
  round_rows_.start_at(first_tree);
  round_rows_.place(trees);
}

void Grove::plant(u32 round, u32 first_tree) {
  std::vector<TreeRules> rules;
  for (u32 tree = first_tree; tree < first_tree + plan_.tree_count; ++tree)
    rules.push_back(tree_rules(plan_.rules, rows_.largest[tree], round, tree));
  round_rows_.start_at(first_tree);
  const std::vector<Census> censuses = round_rows_.plant(rules);
  for (u32 tree = 0; tree < rules.size(); ++tree) rules[tree] = refined(plan_.rules, rules[tree], censuses[tree]);
  std::vector<Cell> totals = round_rows_.refine(rules);
  for (u32 tree = 0; tree < rules.size(); ++tree) {
    if (rules[tree].fine == 0) totals[tree] = censuses[tree].total;
  }
  waves_.plant(rules, totals);
}

bool Grove::choose_splits() {
  const bool goes_on = waves_.choose([&](u32 tree, std::span<const u32> numbers) {
    by_tree_[tree].splits.clear();
    by_tree_[tree].summed.clear();
    for (const u32 number : numbers) {
      const Node& node = waves_.frontier(tree).nodes()[number];
      const Split& split = node.best.split;
      by_tree_[tree].splits.push_back({number, node.left_child, node.row_count(),
                                       columns_.make_test(split.feature, split.choice, node.best.left_bins)});
    }
  });
  list_jobs();
  clock_.lap("choose nodes");
  return goes_on;
}

void Grove::list_jobs() {
  jobs_.clear();
  for (const WaveJob& job : waves_.jobs())
    jobs_.push_back({job.rules, round_rows_.blocks(job.tree), job.number, job.node, job.is_searched, job.sibling});
}

// Where no split is too much for one thread, that thread takes it from the partition to the search. The wave is then
// one loop rather than two, and no row or sum leaves a core's cache. A profile needs the stages apart.
void Grove::run_wave() {
  expansions_.clear();
  double total_cost = 0;
  double greatest_cost = 0;
  std::size_t next_job = 0;
  for (u32 tree = 0; tree < by_tree_.size(); ++tree) {
    for (const NodeSplit& split : by_tree_[tree].splits) {
      const std::size_t first_job = next_job;
      double cost = round_rows_.cost_of(split);
      for (; next_job < jobs_.size() && waves_.jobs()[next_job].tree == tree &&
             jobs_[next_job].number - split.left_child < 2;
           ++next_job) {
        cost += runner_.cost_of(jobs_[next_job]);
        by_tree_[tree].summed.push_back(jobs_[next_job].number);
      }
      const std::size_t home = waves_.frontier(tree).nodes()[split.node].home;
      expansions_.push_back({tree, &split, std::span(jobs_).subspan(first_job, next_job - first_job), cost, home});
      total_cost += cost;
      greatest_cost = max(greatest_cost, cost);
    }
  }
  const double excess = greatest_cost - total_cost / static_cast<double>(tuning_.threads()) * kFairShare;
  if (clock_.is_on() || (tuning_.threads() > 1 && excess > tuning_.least_task_cost * kMostExcessTasks)) {
    round_rows_.split(by_tree_);
    runner_.run(jobs_);
    return;
  }
  round_rows_.make_room(by_tree_);
  std::ranges::sort(expansions_, std::greater(), &Expansion::cost);
  run_at_home(
      expansions_.size(), useful_threads(expansions_.size(), total_cost * kWholeSplitWorth, tuning_),
      [&](std::size_t index) { return expansions_[index].home; },
      [&](std::size_t index) {
        const Expansion& one = expansions_[index];
        round_rows_.split_here(one.tree, *one.split);
        for (const Job& job : one.jobs) {
          round_rows_.list_here(one.tree, job.number);
          runner_.run_here(job);
        }
      });
}

// Notes every row's leaf, and sums each leaf's wide values.
void Grove::harvest(std::span<GrownTree> grown) {
  std::ranges::move(waves_.harvest(), grown.begin());
  std::vector<BinnedTree> branches;
  std::vector<std::vector<Start>> starts;
  for (u32 tree = 0; tree < grown.size(); ++tree) {
    starts.push_back(waves_.frontier(tree).starts());
    branches.push_back(std::move(grown[tree].branches));
  }
  std::vector<std::vector<LeafSums>> sums = round_rows_.sum_leaves(branches, starts);
  for (std::size_t tree = 0; tree < grown.size(); ++tree) {
    grown[tree].branches = std::move(branches[tree]);
    grown[tree].leaves = std::move(sums[tree]);
  }
}

}  // namespace trainer::cpu
