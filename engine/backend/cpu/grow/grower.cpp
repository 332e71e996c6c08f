#include "engine/backend/cpu/grow/grower.h"

#include "engine/backend/cpu/grow/job_runner.h"
#include "engine/backend/cpu/grow/round_rows.h"
#include "engine/backend/cpu/grow/waves.h"
#include "engine/base/parallel.h"

namespace trainer::cpu {
namespace {

// A small tree on a small table has too few tiles and nodes to occupy many threads, and sharing one tile's rows
// among them costs as much as counting a few thousand rows.
const Panels& choose_panels(const ArrangedBins& bins, const GrowthPlan& plan, const CpuTuning& tuning) {
  constexpr double kLeavesPerThread = 4;
  constexpr u32 kLeastLeaves = 32;  // so that it takes 8 threads
  constexpr double kCodesPerThread = 250000;
  const double trees_per_thread = static_cast<double>(plan.tree_count) / thread_count();
  const auto panel_count = static_cast<double>(bins.tile_panels.list.size());
  const double code_count = bins.tile_panels.codes_per_row * static_cast<double>(plan.rules.row_count);
  const bool is_small = trees_per_thread * panel_count * max(plan.rules.max_leaves, kLeastLeaves) <= kLeavesPerThread &&
                        trees_per_thread * code_count <= kCodesPerThread;
  return is_small || tuning.always_sums_columns ? bins.column_panels : bins.tile_panels;
}

// The nodes that keep histograms have no row in common, so a least size bounds their number.
double least_kept_rows(const Panels& panels, const GrowthPlan& plan, std::size_t row_count, const CpuTuning& tuning) {
  const auto bytes = static_cast<double>(panels.histogram_bytes);
  const double worthwhile = bytes * tuning.kept_cost_per_byte / max(1.0, panels.codes_per_row);
  const double affordable = static_cast<double>(tuning.histogram_budget_bytes) / max(1.0, bytes * plan.tree_count);
  return affordable >= plan.rules.max_leaves ? worthwhile
                                             : max(worthwhile, static_cast<double>(row_count) / affordable);
}

WaveLimits wave_limits(const Panels& panels, const GrowthPlan& plan, std::size_t row_count, const CpuTuning& tuning) {
  WaveLimits limits{.histogram_bytes = panels.histogram_bytes,
                    .least_kept_rows = least_kept_rows(panels, plan, row_count, tuning),
                    .look_ahead = thread_count() > 1};
  if (thread_count() > 1) limits.least_shared_rows = max<double>(limits.least_kept_rows, kCounterRows);
  return limits;
}

class CpuGrower final : public Grower {
 public:
  CpuGrower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan, const CpuTuning& tuning)
      : rows_(rows),
        columns_(bins.columns.front()),
        panels_(choose_panels(bins, plan, tuning)),
        clock_(clock),
        plan_(plan),
        waves_(*rows.sets.front().data.layout, panels_, plan_,
               wave_limits(panels_, plan, rows.sets.front().data.row_count, tuning), tuning),
        by_tree_(plan.tree_count),
        round_rows_(rows, bins.columns, clock, plan.tree_count, tuning),
        runner_(rows.sets.front().data, columns_, panels_, clock, tuning) {}

  std::vector<GrownTree> grow(u32 round) override {
    clock_.start();
    std::vector<TreeRules> rules;
    for (u32 tree = 0; tree < plan_.tree_count; ++tree) {
      rules.push_back(tree_rules(plan_.rules, rows_.largest[tree], round, tree));
    }
    const std::vector<Census> censuses = round_rows_.plant(rules);
    for (u32 tree = 0; tree < rules.size(); ++tree) rules[tree] = refined(plan_.rules, rules[tree], censuses[tree]);
    std::vector<Cell> totals = round_rows_.refine(rules);
    for (u32 tree = 0; tree < rules.size(); ++tree) {
      if (rules[tree].fine == 0) totals[tree] = censuses[tree].total;
    }
    waves_.plant(rules, totals);
    run_jobs();
    while (choose_splits()) {
      round_rows_.split(by_tree_);
      run_jobs();
    }
    return harvest();
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    clock_.start();
    round_rows_.place(trees);
  }

 private:
  void run_jobs() {
    jobs_.clear();
    for (const WaveJob& job : waves_.jobs()) {
      jobs_.push_back({job.rules, round_rows_.blocks(job.tree), job.number, job.node, job.is_searched, job.sibling});
    }
    runner_.run(jobs_);
  }

  bool choose_splits() {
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
    for (const WaveJob& job : waves_.jobs()) by_tree_[job.tree].summed.push_back(job.number);
    clock_.lap("choose nodes");
    return goes_on;
  }

  // Notes every row's leaf, and sums each leaf's wide values.
  std::vector<GrownTree> harvest() {
    std::vector<GrownTree> grown = waves_.harvest();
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
    return grown;
  }

  Rows& rows_;
  const Columns& columns_;
  const Panels& panels_;
  StageClock& clock_;
  GrowthPlan plan_;
  Waves waves_;
  std::vector<TreeWave> by_tree_;
  std::vector<Job> jobs_;
  RoundRows round_rows_;
  JobRunner runner_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const CpuTuning& tuning) {
  return std::make_unique<CpuGrower>(rows, bins, clock, plan, tuning);
}

}  // namespace trainer::cpu
