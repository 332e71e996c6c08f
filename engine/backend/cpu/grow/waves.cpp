#include "engine/backend/cpu/grow/waves.h"

#include <utility>

#include "engine/backend/cpu/grow/search.h"
#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

// In CpuTuning's units.
constexpr double kNodeCost = 1500;

}  // namespace

Waves::Waves(const Layout& layout, const Panels& panels, const GrowthPlan& plan, const WaveLimits& limits,
             const CpuTuning& tuning)
    : plan_(plan),
      limits_(limits),
      tuning_(tuning),
      trees_(plan.tree_count, {SearchRules(layout, panels, plan)}),
      pool_(limits.histogram_bytes) {}

void Waves::plant(std::span<const TreeRules> rules, std::span<const Cell> totals) {
  jobs_.clear();
  for (u32 index = 0; index < trees_.size(); ++index) {
    Tree& tree = trees_[index];
    tree.rules.start_tree(rules[index]);
    tree.frontier.reset(tree.rules, totals[index]);
    tree.first_new_node = 0;
    if (tree.can_split(tree.frontier.nodes().front())) add_job(index, 0, nullptr);
  }
}

bool Waves::choose(const Chosen& chosen) {
  run_tasks(trees_.size(), static_cast<double>(jobs_.size()) * kNodeCost, tuning_, [&](std::size_t tree) {
    choose_wave(trees_[tree]);
    chosen(static_cast<u32>(tree), trees_[tree].wave);
  });
  jobs_.clear();
  for (u32 index = 0; index < trees_.size(); ++index) {
    Tree& tree = trees_[index];
    std::vector<Node>& nodes = tree.frontier.nodes();
    for (const std::size_t end = nodes.size() - 2 * tree.wave.size(); tree.first_new_node < end;) {
      Node& node = nodes[tree.first_new_node++];
      if (node.gain == 0 || !is_worth_keeping(node)) release_histogram(node);
    }
    for (const u32 number : tree.wave) add_child_jobs(index, number);
  }
  return !jobs_.empty();
}

std::vector<GrownTree> Waves::harvest() {
  std::vector<GrownTree> grown;
  for (Tree& tree : trees_) {
    for (Node& node : tree.frontier.nodes()) release_histogram(node);
    grown.push_back(std::move(tree.frontier.tree()));
  }
  return grown;
}

bool Waves::is_worth_keeping(const Node& node) const {
  return node.row_count() >= limits_.least_kept_rows && node.state.depth + 1 < plan_.rules.max_depth;
}

void Waves::release_histogram(Node& node) {
  if (node.histogram != nullptr) --histogram_count_;
  pool_.give_back(node.histogram);
}

void Waves::add_job(u32 tree, u32 number, Node* sibling) {
  const SearchRules& rules = trees_[tree].rules;
  Node& node = trees_[tree].frontier.nodes()[number];
  const bool is_searched = trees_[tree].can_split(node);
  if (is_searched) node.least_score = least_useful_score(rules.tree, node.state);
  if (sibling != nullptr) sibling->least_score = least_useful_score(rules.tree, sibling->state);
  const bool wants_histogram = node.row_count() >= limits_.least_shared_rows || (is_searched && is_worth_keeping(node));
  if (wants_histogram && histogram_count_ < limits_.most_histograms) {
    node.histogram = pool_.take();
    ++histogram_count_;
  }
  jobs_.push_back(
      {.rules = &rules, .tree = tree, .number = number, .node = &node, .is_searched = is_searched, .sibling = sibling});
}

void Waves::add_child_jobs(u32 tree, u32 number) {
  std::vector<Node>& nodes = trees_[tree].frontier.nodes();
  u32 smaller = nodes[number].left_child;
  u32 larger = smaller + 1;
  if (nodes[smaller].row_count() > nodes[larger].row_count()) std::swap(smaller, larger);
  if (nodes[number].histogram != nullptr && trees_[tree].can_split(nodes[larger])) {
    std::swap(nodes[larger].histogram, nodes[number].histogram);
    add_job(tree, smaller, &nodes[larger]);
    return;
  }
  release_histogram(nodes[number]);
  for (const u32 child : {smaller, larger}) {
    if (trees_[tree].can_split(nodes[child])) add_job(tree, child, nullptr);
  }
}

void Waves::choose_wave(Tree& tree) const {
  const auto node_count = static_cast<u32>(tree.frontier.nodes().size());
  for (u32 node = tree.first_new_node; node < node_count; ++node) tree.frontier.offer(node);
  // Each split still to come needs two node numbers, and a look ahead wastes at most as many.
  const std::size_t splits_left = plan_.rules.max_leaves - tree.frontier.tree().branches.size();
  const bool looks_ahead = limits_.look_ahead && node_count + 4 * splits_left <= limits_.most_nodes;
  tree.wave = tree.frontier.next_wave(looks_ahead ? limits_.look_ahead_divisor : 0);
}

}  // namespace trainer::cpu
