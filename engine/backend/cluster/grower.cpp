#include "engine/backend/cluster/grower.h"

#include <utility>

#include "engine/backend/cluster/team_search.h"
#include "engine/backend/cpu/grow/waves.h"

namespace trainer::cluster {
namespace {

class TeamGrower final : public Grower {
 public:
  TeamGrower(Team& team, const Layout& layout, cpu::StageClock& clock, std::unique_ptr<Shard> shard, GrowthPlan plan,
             const TeamTuning& tuning)
      : team_(team),
        clock_(clock),
        shard_(std::move(shard)),
        plan_(std::move(plan)),
        search_(team, *shard_, layout, clock, tuning),
        waves_(layout, no_panels_, plan_,
               {.histogram_bytes = search_.histogram_bytes(),
                .most_histograms = tuning.histogram_budget_bytes / (search_.histogram_bytes() + 1),
                .look_ahead = tuning.look_ahead,
                .most_nodes = std::size_t{kShardNodesPerLeaf} * plan_.rules.max_leaves}) {}

  void begin(u32 /*round*/) override { shard_->begin(); }

  std::vector<GrownTree> grow(u32 round) override {
    plant(round);
    splits_.clear();
    do {
      search_.run(splits_, waves_.jobs());
    } while (choose_splits());
    std::vector<GrownTree> grown = waves_.harvest();
    fill_leaves(grown);
    return grown;
  }

  void place_rows(std::span<const BinnedTree> trees) override { shard_->place_rows(trees); }

 private:
  template <typename T, typename Combine>
  std::vector<T> over_team(const std::vector<T>& own, const Combine& combine) {
    if (team_.size() == 1) return own;
    clock_.start();
    std::vector<T> all = team_.combine(own, combine);
    clock_.lap("exchange totals", static_cast<double>(own.size() * sizeof(T) * (team_.size() - 1)));
    return all;
  }

  void plant(u32 round) {
    const std::vector<GradientPair> largest = over_team(shard_->largest(), larger_of);
    const std::vector<Census> censuses = over_team(shard_->plant(round, largest), census_plus);
    std::vector<TreeRules> rules;
    for (u32 tree = 0; tree < plan_.tree_count; ++tree)
      rules.push_back(refined(plan_.rules, tree_rules(plan_.rules, largest[tree], round, tree), censuses[tree]));
    std::vector<Cell> totals(rules.size());
    if (std::ranges::any_of(rules, &TreeRules::fine)) totals = over_team(shard_->refine(censuses), cell_plus);
    for (u32 tree = 0; tree < plan_.tree_count; ++tree) {
      if (rules[tree].fine == 0) totals[tree] = censuses[tree].total;
    }
    waves_.plant(rules, totals);
  }

  // Lists the next wave's splits. False once every tree is whole.
  bool choose_splits() {
    std::vector<std::span<const u32>> chosen(plan_.tree_count);
    if (!waves_.choose([&](u32 tree, std::span<const u32> numbers) { chosen[tree] = numbers; })) return false;
    splits_.clear();
    for (u32 tree = 0; tree < chosen.size(); ++tree) {
      for (const u32 number : chosen[tree]) {
        const cpu::Node& node = waves_.frontier(tree).nodes()[number];
        splits_.push_back({.node = {tree, number, node.state.depth, node.row_count()},
                           .left_child = node.left_child,
                           .feature = node.best.split.feature,
                           .choice = node.best.split.choice,
                           .left_bins = node.best.left_bins});
      }
    }
    return true;
  }

  void fill_leaves(std::vector<GrownTree>& grown) {
    std::vector<BinnedTree> trees(grown.size());
    std::ranges::transform(grown, trees.begin(), &GrownTree::branches);
    std::vector<LeafSums> own;
    for (const std::vector<LeafSums>& tree : shard_->sum_leaves(trees)) own.insert(own.end(), tree.begin(), tree.end());
    const std::vector<LeafSums> sums = over_team(own, leaf_sums_plus);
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
  cpu::Panels no_panels_;  // those are for summing rows, which the shard does
  TeamSearch search_;
  cpu::Waves waves_;  // alike on every member
  std::vector<ShardSplit> splits_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(Team& team, const Layout& layout, cpu::StageClock& clock,
                                    std::unique_ptr<Shard> shard, const GrowthPlan& plan, const TeamTuning& tuning) {
  return std::make_unique<TeamGrower>(team, layout, clock, std::move(shard), plan, tuning);
}

}  // namespace trainer::cluster
