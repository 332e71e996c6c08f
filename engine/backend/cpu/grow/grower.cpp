#include "engine/backend/cpu/grow/grower.h"

#include "engine/backend/cpu/grow/frontier.h"
#include "engine/backend/cpu/grow/histogram_pool.h"
#include "engine/backend/cpu/grow/job_runner.h"
#include "engine/backend/cpu/grow/round_rows.h"
#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

// In CpuTuning's units.
constexpr double kNodeCost = 1500;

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

class CpuGrower final : public Grower {
 public:
  CpuGrower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan, const CpuTuning& tuning)
      : rows_(rows),
        columns_(bins.columns.front()),
        panels_(choose_panels(bins, plan, tuning)),
        clock_(clock),
        plan_(plan),
        tuning_(tuning),
        least_kept_rows_(least_kept_rows(panels_, plan, rows.sets.front().data.row_count, tuning)),
        trees_(plan.tree_count, {SearchRules(*rows.sets.front().data.layout, panels_, plan_), {}, 0}),
        waves_(plan.tree_count),
        round_rows_(rows, bins.columns, clock, plan.tree_count, tuning),
        runner_(rows.sets.front().data, columns_, panels_, clock, tuning),
        pool_(panels_.histogram_bytes) {}

  std::vector<GrownTree> grow(u32 round) override {
    clock_.start();
    plant(round);
    runner_.run(jobs_);
    while (choose_waves()) {
      round_rows_.split(waves_);
      runner_.run(jobs_);
    }
    return harvest();
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    clock_.start();
    round_rows_.place(trees);
  }

 private:
  struct Tree {
    SearchRules rules;
    Frontier frontier;
    u32 first_new_node;  // nodes from here on are being searched
  };

  // Quantizes the gradients and lists the roots' jobs.
  void plant(u32 round) {
    std::vector<TreeRules> rules;
    for (u32 tree = 0; tree < trees_.size(); ++tree) {
      trees_[tree].rules.start_tree(rules.emplace_back(tree_rules(plan_.rules, rows_.largest[tree], round, tree)));
    }
    const std::vector<Cell> totals = round_rows_.plant(rules);
    jobs_.clear();
    for (u32 tree = 0; tree < trees_.size(); ++tree) {
      trees_[tree].frontier.reset(trees_[tree].rules, totals[tree]);
      trees_[tree].first_new_node = 0;
      if (can_split(tree, 0)) add_job(tree, 0, nullptr);
    }
  }

  [[nodiscard]] bool can_split(u32 tree, u32 node) const {
    const NodeState& state = trees_[tree].frontier.nodes()[node].state;
    return trees_[tree].rules.can_split(state.total, state.depth);
  }

  [[nodiscard]] bool is_worth_keeping(const Node& node) const {
    return node.row_count() >= least_kept_rows_ && node.state.depth + 1 < plan_.rules.max_depth;
  }

  void add_job(u32 tree, u32 number, Node* sibling) {
    const SearchRules& rules = trees_[tree].rules;
    Node& node = trees_[tree].frontier.nodes()[number];
    const bool is_searched = can_split(tree, number);
    if (is_searched) node.least_score = least_useful_score(rules.tree, node.state);
    if (sibling != nullptr) sibling->least_score = least_useful_score(rules.tree, sibling->state);
    // Threads can share a node's rows only through its histogram.
    const bool may_be_shared = thread_count() > 1 && node.row_count() >= max<double>(least_kept_rows_, kCounterRows);
    if (may_be_shared || (is_searched && is_worth_keeping(node))) node.histogram = pool_.take();
    jobs_.push_back({&rules, round_rows_.blocks(tree), number, &node, is_searched, sibling});
  }

  void add_child_jobs(u32 tree, u32 number) {
    std::vector<Node>& nodes = trees_[tree].frontier.nodes();
    u32 smaller = nodes[number].left_child;
    u32 larger = smaller + 1;
    if (nodes[smaller].row_count() > nodes[larger].row_count()) std::swap(smaller, larger);
    if (nodes[number].histogram != nullptr && can_split(tree, larger)) {
      std::swap(nodes[larger].histogram, nodes[number].histogram);
      add_job(tree, smaller, &nodes[larger]);
      return;
    }
    pool_.give_back(nodes[number].histogram);
    for (const u32 child : {smaller, larger}) {
      if (can_split(tree, child)) add_job(tree, child, nullptr);
    }
  }

  void choose_wave(std::size_t tree) {
    Frontier& frontier = trees_[tree].frontier;
    const auto node_count = static_cast<u32>(frontier.nodes().size());
    for (u32 node = trees_[tree].first_new_node; node < node_count; ++node) frontier.offer(node);
    waves_[tree].clear();
    for (const u32 number : frontier.next_wave(thread_count() > 1)) {
      const Node& node = frontier.nodes()[number];
      const Split& split = node.best.split;
      waves_[tree].push_back({number, node.left_child, node.row_count(),
                              columns_.make_test(split.feature, split.choice, node.best.left_bins)});
    }
  }

  // Chooses the nodes to partition next and lists their children's jobs. False once every tree is whole.
  bool choose_waves() {
    run_tasks(trees_.size(), static_cast<double>(jobs_.size()) * kNodeCost, tuning_,
              [&](std::size_t tree) { choose_wave(tree); });
    jobs_.clear();
    for (u32 tree = 0; tree < trees_.size(); ++tree) {
      std::vector<Node>& nodes = trees_[tree].frontier.nodes();
      for (const std::size_t end = nodes.size() - 2 * waves_[tree].size(); trees_[tree].first_new_node < end;) {
        Node& node = nodes[trees_[tree].first_new_node++];
        if (node.gain == 0 || !is_worth_keeping(node)) pool_.give_back(node.histogram);
      }
      for (const NodeSplit& split : waves_[tree]) add_child_jobs(tree, split.node);
    }
    clock_.lap("choose nodes");
    return !jobs_.empty();
  }

  // Notes every row's leaf, and sums each leaf's wide values.
  std::vector<GrownTree> harvest() {
    std::vector<GrownTree> grown;
    std::vector<BinnedTree> branches;
    std::vector<std::vector<Start>> starts;
    for (Tree& tree : trees_) {
      for (Node& node : tree.frontier.nodes()) pool_.give_back(node.histogram);
      starts.push_back(tree.frontier.starts());
      branches.push_back(std::move(grown.emplace_back(std::move(tree.frontier.tree())).branches));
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
  CpuTuning tuning_;
  double least_kept_rows_;
  std::vector<Tree> trees_;
  std::vector<std::vector<NodeSplit>> waves_;  // by tree
  std::vector<Job> jobs_;
  RoundRows round_rows_;
  JobRunner runner_;
  HistogramPool pool_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const CpuTuning& tuning) {
  return std::make_unique<CpuGrower>(rows, bins, clock, plan, tuning);
}

}  // namespace trainer::cpu
