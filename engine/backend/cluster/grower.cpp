#include "engine/backend/cluster/grower.h"

#include <utility>

#include "engine/backend/cluster/team_search.h"
#include "engine/backend/cpu/grow/frontier.h"
#include "engine/backend/cpu/grow/histogram_pool.h"

namespace trainer::cluster {
namespace {

struct Tree {
  cpu::SearchRules rules;
  cpu::Frontier frontier{};
  u32 first_new_node = 0;  // nodes from here on are being searched
};

GradientPair larger_of(GradientPair a, GradientPair b) {
  return {max(a.gradient, b.gradient), max(a.hessian, b.hessian)};
}

class TeamGrower final : public Grower {
 public:
  TeamGrower(Team& team, const Layout& layout, cpu::StageClock& clock, std::unique_ptr<Shard> shard, GrowthPlan plan,
             const TeamTuning& tuning)
      : team_(team),
        clock_(clock),
        shard_(std::move(shard)),
        plan_(std::move(plan)),
        look_ahead_(tuning.look_ahead),
        trees_(plan_.tree_count, {cpu::SearchRules(layout, no_panels_, plan_)}),
        search_(team, *shard_, layout, clock, tuning),
        pool_(search_.histogram_bytes()),
        spare_histograms_(tuning.histogram_budget_bytes / (search_.histogram_bytes() + 1)) {}

  std::vector<GrownTree> grow(u32 round) override {
    plant(round);
    do {
      search_.run(jobs_);
    } while (expand());
    std::vector<GrownTree> grown;
    for (Tree& tree : trees_) {
      for (cpu::Node& node : tree.frontier.nodes()) release_histogram(node);
      grown.push_back(std::move(tree.frontier.tree()));
    }
    fill_leaves(grown);
    return grown;
  }

  void place_rows(std::span<const BinnedTree> trees) override { shard_->place_rows(trees); }

 private:
  template <typename T, typename Combine>
  std::vector<T> over_team(const std::vector<T>& own, const Combine& combine) {
    clock_.start();
    std::vector<T> all = team_.combine(own, combine);
    clock_.lap("exchange totals", static_cast<double>(own.size() * sizeof(T) * (team_.size() - 1)));
    return all;
  }

  void plant(u32 round) {
    const std::vector<GradientPair> largest = over_team(shard_->largest(), larger_of);
    const std::vector<Cell> totals = over_team(shard_->plant(round, largest), cell_plus);
    jobs_.clear();
    for (u32 index = 0; index < trees_.size(); ++index) {
      Tree& tree = trees_[index];
      tree.rules.start_tree(tree_rules(plan_.rules, largest[index], round, index));
      tree.frontier.reset(tree.rules, totals[index]);
      tree.first_new_node = 0;
      if (can_split(index, 0)) add_job(index, 0, nullptr);
    }
  }

  [[nodiscard]] cpu::Node& node_of(u32 tree, u32 number) { return trees_[tree].frontier.nodes()[number]; }

  [[nodiscard]] ShardNode place_of(u32 tree, u32 number) {
    const cpu::Node& node = node_of(tree, number);
    return {tree, number, node.state.depth, node.row_count()};
  }

  [[nodiscard]] bool can_split(u32 tree, u32 number) {
    const NodeState& state = node_of(tree, number).state;
    return trees_[tree].rules.can_split(state.total, state.depth);
  }

  void release_histogram(cpu::Node& node) {
    if (node.histogram != nullptr) ++spare_histograms_;
    pool_.give_back(node.histogram);
  }

  void add_job(u32 tree, u32 number, cpu::Node* sibling) {
    cpu::Node& node = node_of(tree, number);
    if (spare_histograms_ > 0 && can_split(tree, number) && node.state.depth + 1 < plan_.rules.max_depth) {
      node.histogram = pool_.take();
      --spare_histograms_;
    }
    jobs_.push_back({&trees_[tree].rules, place_of(tree, number), &node, sibling});
  }

  void add_child_jobs(u32 tree, cpu::Node& parent) {
    u32 smaller = parent.left_child;
    u32 larger = smaller + 1;
    if (node_of(tree, smaller).row_count() > node_of(tree, larger).row_count()) std::swap(smaller, larger);
    if (parent.histogram != nullptr && can_split(tree, larger)) {
      std::swap(node_of(tree, larger).histogram, parent.histogram);
      add_job(tree, smaller, &node_of(tree, larger));
      return;
    }
    release_histogram(parent);
    for (const u32 child : {smaller, larger}) {
      if (can_split(tree, child)) add_job(tree, child, nullptr);
    }
  }

  std::vector<u32> choose_wave(Tree& tree) {
    std::vector<cpu::Node>& nodes = tree.frontier.nodes();
    for (; tree.first_new_node < nodes.size(); ++tree.first_new_node) {
      tree.frontier.offer(tree.first_new_node);
      if (nodes[tree.first_new_node].gain == 0) release_histogram(nodes[tree.first_new_node]);
    }
    // Each split still to come needs two node numbers, and a look ahead wastes at most as many.
    const std::size_t splits_left = plan_.rules.max_leaves - tree.frontier.tree().branches.size();
    const bool has_room = nodes.size() + 4 * splits_left <= std::size_t{kShardNodesPerLeaf} * plan_.rules.max_leaves;
    return tree.frontier.next_wave(look_ahead_ && has_room);
  }

  // Splits the next wave's nodes and lists their children's jobs. False once every tree is whole.
  bool expand() {
    jobs_.clear();
    std::vector<ShardSplit> splits;
    for (u32 tree = 0; tree < trees_.size(); ++tree) {
      for (const u32 number : choose_wave(trees_[tree])) {
        cpu::Node& node = node_of(tree, number);
        splits.push_back({place_of(tree, number), node.left_child, node.best.split.feature, node.best.split.choice,
                          node.best.left_bins});
        add_child_jobs(tree, node);
      }
    }
    if (!splits.empty()) shard_->split(splits);
    return !splits.empty();
  }

  void fill_leaves(std::vector<GrownTree>& grown) {
    std::vector<BinnedTree> trees(grown.size());
    std::ranges::transform(grown, trees.begin(), &GrownTree::branches);
    std::vector<LeafSums> own;
    for (const std::vector<LeafSums>& tree : shard_->sum_leaves(trees)) own.insert(own.end(), tree.begin(), tree.end());
    const std::vector<LeafSums> sums = over_team(own, [](LeafSums a, LeafSums b) {
      return LeafSums{a.gradient + b.gradient, a.hessian + b.hessian};
    });
    auto next = sums.begin();
    for (GrownTree& tree : grown) {
      tree.leaves.assign(next, next + std::ssize(tree.branches) + 1);
      next += std::ssize(tree.leaves);
    }
  }

  Team& team_;
  cpu::StageClock& clock_;
  std::unique_ptr<Shard> shard_;
  GrowthPlan plan_;
  bool look_ahead_;
  cpu::Panels no_panels_;  // those are for summing rows, which the shard does
  std::vector<Tree> trees_;
  TeamSearch search_;
  cpu::HistogramPool pool_;
  std::size_t spare_histograms_;  // the same on every member
  std::vector<Job> jobs_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(Team& team, const Layout& layout, cpu::StageClock& clock,
                                    std::unique_ptr<Shard> shard, const GrowthPlan& plan, const TeamTuning& tuning) {
  return std::make_unique<TeamGrower>(team, layout, clock, std::move(shard), plan, tuning);
}

}  // namespace trainer::cluster
