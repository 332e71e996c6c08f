#include "engine/cpu/grow/grower.h"

#include <mutex>
#include <numeric>
#include <optional>

#include "engine/base/parallel.h"
#include "engine/cpu/grow/frontier.h"
#include "engine/cpu/grow/histogram_pool.h"
#include "engine/cpu/grow/schedule.h"

namespace trainer::cpu {
namespace {

// In Tuning's units.
constexpr double kRowPassCost = 5;
constexpr double kNodeCost = 1500;
constexpr std::size_t kBlocksPerThread = 2;

struct Tree {
  SearchRules rules;
  std::vector<u32> lane_masks;  // as in Job
  Frontier frontier;
  std::vector<Block> blocks;
  std::vector<u32> wave;         // the nodes being expanded
  std::vector<SplitTest> tests;  // one for each of them
  u32 first_new_node = 0;        // nodes from here on are being searched
};

struct Worker {
  Sorter sorter;
  Histogrammer histogrammer;
  Buffer<u32> rows;
};

// Rows of a set that one task sends through one tree.
struct Stretch {
  u32 set;
  u32 tree;
  u32 first_row;
  u32 row_count;
};

// Cuts a set into equal runs, enough of them to share among the threads.
std::vector<Stretch> cut_rows(const Rows& rows, u32 set, u32 tree_count, const Tuning& tuning) {
  const std::size_t row_count = rows.sets[set].data.row_count;
  const std::size_t threads = thread_count();
  std::size_t count = divide_up(row_count, kMaxBlockRows);
  if (threads > 1) {
    const std::size_t wanted =
        divide_up(round_up(max(count * tree_count, threads * kBlocksPerThread), threads), tree_count);
    count = max(count, min(wanted, row_count / tuning.least_block_rows));
  }
  std::vector<Stretch> stretches;
  for (u32 tree = 0; tree < tree_count; ++tree) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto first = static_cast<u32>(row_count * i / count);
      stretches.push_back({set, tree, first, static_cast<u32>(row_count * (i + 1) / count) - first});
    }
  }
  return stretches;
}

// The nodes that keep histograms have no row in common, so a least size bounds their number.
double least_kept_rows(const Panels& panels, const GrowthPlan& plan, std::size_t row_count, const Tuning& tuning) {
  const auto bytes = static_cast<double>(panels.histogram_bytes);
  const double worthwhile = bytes * tuning.kept_cost_per_byte / max(1.0, panels.codes_per_row);
  const double affordable = static_cast<double>(tuning.histogram_budget_bytes) / max(1.0, bytes * plan.tree_count);
  return affordable >= plan.rules.max_leaves ? worthwhile
                                             : max(worthwhile, static_cast<double>(row_count) / affordable);
}

class CpuGrower final : public Grower {
 public:
  CpuGrower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan, const Tuning& tuning)
      : rows_(rows),
        set_(rows.sets.front().data),
        bins_(bins),
        clock_(clock),
        plan_(plan),
        tuning_(tuning),
        least_kept_rows_(least_kept_rows(bins.panels, plan, set_.row_count, tuning)),
        block_storage_(2 * set_.row_count * plan.tree_count),
        trees_(plan.tree_count),
        workers_(thread_count()),
        pool_(bins.panels.histogram_bytes),
        schedule_(bins.panels, tuning) {
    for (u32 set = 0; set < rows.sets.size(); ++set) {
      for (const Stretch& stretch : cut_rows(rows, set, plan.tree_count, tuning)) {
        stretches_.push_back(stretch);
        if (set != 0) continue;
        u32* storage = &block_storage_[2 * (stretch.tree * set_.row_count + stretch.first_row)];
        trees_[stretch.tree].blocks.emplace_back(stretch.first_row, stretch.row_count, storage);
      }
    }
  }

  std::vector<GrownTree> grow(u32 round) override {
    clock_.start();
    plant(round);
    do {
      search();
    } while (expand());
    std::vector<GrownTree> grown;
    for (Tree& tree : trees_) {
      for (Node& node : tree.frontier.nodes()) pool_.give_back(node.histogram);
      grown.push_back(std::move(tree.frontier.tree()));
    }
    fill_leaves(grown);
    return grown;
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    clock_.start();
    const std::vector<Route> routes = make_routes([&](u32 tree) -> const BinnedTree& { return trees[tree]; });
    run_tasks(stretches_.size(), all_rows() * kRowPassCost, tuning_,
              [&](std::size_t task) { place_stretch(stretches_[task], routes); });
    clock_.lap("place rows", all_rows() * sizeof(u16));
  }

 private:
  // A thread allocates its own scratch memory, and only if it gets work.
  Worker& worker() {
    std::optional<Worker>& own = workers_[thread_index()];
    if (!own) {
      std::size_t capacity = 0;
      for (const Stretch& stretch : stretches_) capacity = max<std::size_t>(capacity, stretch.row_count);
      own = {Sorter(*tuning_.kernels, capacity),
             Histogrammer(*tuning_.kernels, set_, bins_.columns.front(), bins_.panels), Buffer<u32>(capacity)};
    }
    return *own;
  }

  [[nodiscard]] std::size_t block_count() const { return trees_.front().blocks.size(); }
  [[nodiscard]] double training_rows() const { return static_cast<double>(set_.row_count * trees_.size()); }
  [[nodiscard]] double all_rows() const {
    return std::accumulate(stretches_.begin(), stretches_.end(), 0.0,
                           [](double sum, const Stretch& stretch) { return sum + stretch.row_count; });
  }
  [[nodiscard]] std::span<const GradientPair> gradients(std::size_t tree) const {
    return std::span(rows_.gradients).subspan(tree * set_.row_count, set_.row_count);
  }
  [[nodiscard]] u16* leaves(const Stretch& stretch) const {
    SetRows& set = rows_.sets[stretch.set];
    return &set.leaves[stretch.tree * set.data.row_count];
  }

  void draw_rules(Tree& tree, const TreeRules& rules) const {
    const bool draws_features = plan_.rules.features_per_tree != plan_.rules.feature_count;
    tree.rules.tree = rules;
    if (tree.rules.plan != nullptr && !draws_features) return;
    tree.rules = {set_.layout.get(), &plan_, rules, {}};
    for (u32 feature = 0; feature < plan_.rules.feature_count; ++feature) {
      tree.rules.places.push_back(feature_place(plan_.rules, rules, feature));
    }
    tree.lane_masks.clear();
    for (const Panel& panel : bins_.panels.list) {
      u32& mask = tree.lane_masks.emplace_back();
      for (const Panel::Member& member : panel.members) {
        if (tree.rules.places[member.feature] < plan_.rules.features_per_tree) mask |= 1U << member.lane;
      }
    }
  }

  // Quantizes the gradients and lists the roots' jobs.
  void plant(u32 round) {
    for (u32 index = 0; index < trees_.size(); ++index) {
      draw_rules(trees_[index], tree_rules(plan_.rules, rows_.largest[index], round, index));
    }
    std::vector<Cell> totals(trees_.size() * block_count());
    run_tasks(totals.size(), training_rows() * kRowPassCost, tuning_, [&](std::size_t task) {
      Tree& tree = trees_[task / block_count()];
      totals[task] = tree.blocks[task % block_count()].reset(set_, gradients(task / block_count()), tree.rules.tree,
                                                             worker().sorter);
    });
    jobs_.clear();
    for (std::size_t index = 0; index < trees_.size(); ++index) {
      Tree& tree = trees_[index];
      const auto own = std::span(totals).subspan(index * block_count(), block_count());
      tree.frontier.reset(tree.rules, std::accumulate(own.begin(), own.end(), empty_cell(), cell_plus));
      tree.first_new_node = 0;
      if (can_split(tree, 0)) add_job(tree, 0, nullptr);
    }
    clock_.lap("quantize", training_rows() * (sizeof(GradientPair) + 2 * sizeof(u32)));
  }

  static bool can_split(const Tree& tree, u32 node) {
    const NodeState& state = tree.frontier.nodes()[node].state;
    return tree.rules.can_split(state.total, state.depth);
  }

  [[nodiscard]] bool is_worth_keeping(const Node& node) const {
    return node.row_count() >= least_kept_rows_ && node.state.depth + 1 < plan_.rules.max_depth;
  }

  void add_job(Tree& tree, u32 number, Node* sibling) {
    Node& node = tree.frontier.nodes()[number];
    const bool is_searched = can_split(tree, number);
    if (is_searched) node.least_score = tree.rules.least_score(node.state);
    if (sibling != nullptr) sibling->least_score = tree.rules.least_score(sibling->state);
    // Threads can share a node's rows only through its histogram.
    const bool may_be_shared = workers_.size() > 1 && node.row_count() >= max<double>(least_kept_rows_, kCounterRows);
    if (may_be_shared || (is_searched && is_worth_keeping(node))) node.histogram = pool_.take();
    jobs_.push_back({&tree.rules, tree.blocks, tree.lane_masks, number, &node, is_searched, sibling});
  }

  void add_child_jobs(Tree& tree, u32 number) {
    std::vector<Node>& nodes = tree.frontier.nodes();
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

  // Runs the listed jobs.
  void search() {
    const std::span<Task> tasks = schedule_.plan(jobs_);
    clock_.lap("choose nodes");
    run_tasks(tasks.size(), schedule_.total_cost(), tuning_,
              [&](std::size_t task) { worker().histogrammer.run(tasks[task]); });
    double summed_rows = 0;
    for (const Job& job : jobs_) summed_rows += job.node->row_count();
    clock_.lap("histogram and search", summed_rows * (bins_.panels.codes_per_row + 2 * sizeof(u32)));
    const auto keep_better = [](Node* node, Finding& found) {
      if (node != nullptr && is_better(found.split, node->best.split)) node->best = std::move(found);
    };
    for (Task& task : tasks) {
      keep_better(task.job->node, task.found);
      keep_better(task.job->sibling, task.sibling_found);
    }
  }

  void choose_wave(Tree& tree) const {
    const auto node_count = static_cast<u32>(tree.frontier.nodes().size());
    for (u32 node = tree.first_new_node; node < node_count; ++node) tree.frontier.offer(node);
    tree.wave = tree.frontier.next_wave(workers_.size() > 1);
    tree.tests.clear();
    for (const u32 node : tree.wave) {
      const Finding& best = tree.frontier.nodes()[node].best;
      tree.tests.push_back(bins_.columns.front().make_test(best.split.feature, best.split.choice, best.left_bins));
    }
  }

  // Partitions the next wave's nodes and lists their children's jobs. False once every tree is whole.
  bool expand() {
    run_tasks(trees_.size(), static_cast<double>(jobs_.size()) * kNodeCost, tuning_,
              [&](std::size_t tree) { choose_wave(trees_[tree]); });
    jobs_.clear();
    double moved_rows = 0;
    for (Tree& tree : trees_) {
      std::vector<Node>& nodes = tree.frontier.nodes();
      for (const std::size_t end = nodes.size() - 2 * tree.wave.size(); tree.first_new_node < end;) {
        Node& node = nodes[tree.first_new_node++];
        if (node.gain == 0 || !is_worth_keeping(node)) pool_.give_back(node.histogram);
      }
      for (const u32 node : tree.wave) {
        add_child_jobs(tree, node);
        moved_rows += nodes[node].row_count();
      }
    }
    clock_.lap("choose nodes");
    if (jobs_.empty()) return false;
    run_tasks(trees_.size() * block_count(), moved_rows * kRowPassCost, tuning_, [&](std::size_t task) {
      Tree& tree = trees_[task / block_count()];
      Block& block = tree.blocks[task % block_count()];
      const Sorter& sorter = worker().sorter;
      for (std::size_t i = 0; i < tree.wave.size(); ++i) {
        const u32 left_child = tree.first_new_node + 2 * static_cast<u32>(i);
        block.split(tree.wave[i], left_child, bins_.columns.front(), tree.tests[i], sorter);
      }
    });
    clock_.lap("partition", moved_rows * (1 + 4 * sizeof(u32)));
    return true;
  }

  // [set][tree]
  template <typename BranchesOf>
  [[nodiscard]] std::vector<Route> make_routes(const BranchesOf& branches_of) const {
    std::vector<Route> routes(rows_.sets.size() * trees_.size());
    const auto cost = static_cast<double>(routes.size() * branches_of(0).size()) * kNodeCost / 8;
    run_tasks(routes.size(), cost, tuning_, [&](std::size_t task) {
      routes[task] = Route(bins_.columns[task / trees_.size()], branches_of(static_cast<u32>(task % trees_.size())));
    });
    return routes;
  }

  void place_stretch(const Stretch& stretch, std::span<const Route> routes) {
    const Worker& own = worker();
    const std::span<u32> rows(own.rows.data(), stretch.row_count);
    std::iota(rows.begin(), rows.end(), stretch.first_row);
    routes[stretch.set * trees_.size() + stretch.tree].place(rows, own.sorter, leaves(stretch));
  }

  // Notes every row's leaf, and sums each leaf's wide values.
  void fill_leaves(std::vector<GrownTree>& grown) {
    const std::vector<Route> routes = make_routes([&](u32 tree) -> const BinnedTree& { return grown[tree].branches; });
    for (GrownTree& tree : grown) tree.leaves.resize(tree.branches.size() + 1);
    std::mutex mutex;
    run_tasks(stretches_.size(), all_rows() * kRowPassCost * 2, tuning_, [&](std::size_t task) {
      const Stretch& stretch = stretches_[task];
      if (stretch.set != 0) {
        place_stretch(stretch, routes);
        return;
      }
      Tree& tree = trees_[stretch.tree];
      tree.blocks[task % block_count()].place(tree.frontier.nodes(), routes[stretch.tree], worker().sorter,
                                              leaves(stretch));
      std::vector<LeafSums>& totals = grown[stretch.tree].leaves;
      std::vector<LeafSums> sums(totals.size());
      tuning_.kernels->sum_leaves(gradients(stretch.tree).subspan(stretch.first_row, stretch.row_count),
                                  tree.rules.tree.wide, leaves(stretch) + stretch.first_row, sums.data());
      const std::lock_guard lock(mutex);
      for (std::size_t leaf = 0; leaf < sums.size(); ++leaf) {
        totals[leaf].gradient += sums[leaf].gradient;
        totals[leaf].hessian += sums[leaf].hessian;
      }
    });
    clock_.lap("leaves", training_rows() * (sizeof(GradientPair) + sizeof(u32)) + all_rows() * sizeof(u16));
  }

  Rows& rows_;
  const Dataset& set_;
  const ArrangedBins& bins_;
  StageClock& clock_;
  GrowthPlan plan_;
  Tuning tuning_;
  double least_kept_rows_;
  std::vector<Stretch> stretches_;  // by set, tree and row; the training set's match the trees' blocks
  Buffer<u32> block_storage_;
  std::vector<Tree> trees_;
  std::vector<std::optional<Worker>> workers_;  // by thread
  HistogramPool pool_;
  std::vector<Job> jobs_;
  Schedule schedule_;
};

}  // namespace

ArrangedBins::ArrangedBins(const Rows& rows) : panels(rows.sets.front().data) {
  for (const SetRows& set : rows.sets) columns.emplace_back(set.data);
}

std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const Tuning& tuning) {
  return std::make_unique<CpuGrower>(rows, bins, clock, plan, tuning);
}

}  // namespace trainer::cpu
