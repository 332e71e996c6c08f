#include "engine/backend/cpu/grow/frontier.h"

#include <algorithm>

namespace trainer::cpu {
namespace {

// Whether any waiting node within the leaf limit is sure to be split.
bool order_is_known(const GrowthRules& rules) {
  return rules.depthwise != 0 || (rules.max_depth < 32 && (rules.max_leaves >> rules.max_depth) != 0);
}

}  // namespace

void Frontier::reset(const SearchRules& rules, Cell total) {
  rules_ = &rules;
  tree_ = {rules.tree, total, {}, {}, {}};
  waiting_.clear();
  nodes_.assign(1, {});
  if (!is_empty(total)) nodes_[0].state = root_state(rules.tree, total);
}

void Frontier::offer(u32 node) {
  nodes_[node].gain = split_gain(rules_->tree, nodes_[node].state, nodes_[node].best.split.score);
  // Other nodes join the heap when their parent leaves it.
  if (node == 0) push(waiting_, node);
}

std::vector<u32> Frontier::next_wave(u32 look_ahead_divisor) {
  const auto is_open = [&] { return !waiting_.empty() && splits_left() > 0; };
  while (is_open() && (splits_left() == 1 || !awaits_expansion(waiting_.front().node))) take_split(pop(waiting_));
  if (!is_open()) return {};

  const bool looks_ahead = look_ahead_divisor != 0;
  u32 reach = looks_ahead ? splits_left() / look_ahead_divisor : 0;
  if (order_is_known(rules_->plan->rules)) reach = splits_left();
  std::vector<u32> wave;
  if (reach <= 1 && !looks_ahead) {
    wave.push_back(waiting_.front().node);
  } else {
    // A second node is nearly free, as it finds an idle thread.
    const auto wants_more = [&](u32 seen) { return seen < reach || (wave.size() < 2 && seen + 1 < splits_left()); };
    std::vector<Waiting> heap = waiting_;
    for (u32 seen = 0; !heap.empty() && wants_more(seen); ++seen) {
      const u32 node = pop(heap);
      if (awaits_expansion(node)) wave.push_back(node);
    }
  }
  for (const u32 node : wave) add_children(node);
  return wave;
}

std::vector<Start> Frontier::starts() const {
  std::vector<Start> starts;
  for (u32 number = 0; number < nodes_.size(); ++number) {
    const Node& node = nodes_[number];
    if (number != 0 && node.parent_branch == kNone) continue;
    if (node.branch == kNone) {
      starts.push_back({number, ~static_cast<i32>(node.leaf)});
    } else if (node.left_child == kNone) {
      starts.push_back({number, static_cast<i32>(node.branch)});
    }
  }
  return starts;
}

u32 Frontier::splits_left() const {
  return rules_->plan->rules.max_leaves - 1 - static_cast<u32>(tree_.branches.size());
}

bool Frontier::awaits_expansion(u32 node) const {
  const NodeState& state = nodes_[node].state;
  const Cell left = nodes_[node].best.split.left;
  return nodes_[node].left_child == kNone && (rules_->can_split(left, state.depth + 1) ||
                                              rules_->can_split(cell_minus(state.total, left), state.depth + 1));
}

void Frontier::push(std::vector<Waiting>& heap, u32 node) const {
  const Node& waiting = nodes_[node];
  if (waiting.gain == 0) return;
  heap.push_back({split_priority(rules_->plan->rules, waiting.state, waiting.gain), waiting.state.path, node});
  std::push_heap(heap.begin(), heap.end());
}

u32 Frontier::pop(std::vector<Waiting>& heap) const {
  std::pop_heap(heap.begin(), heap.end());
  const u32 node = heap.back().node;
  heap.pop_back();
  if (const u32 left = nodes_[node].left_child; left != kNone) {
    push(heap, left);
    push(heap, left + 1);
  }
  return node;
}

void Frontier::take_split(u32 node) {
  Node& parent = nodes_[node];
  parent.branch = static_cast<u32>(tree_.branches.size());
  const i32 as_leaf = ~static_cast<i32>(parent.leaf);
  const auto as_branch = static_cast<i32>(parent.branch);
  if (parent.parent_branch != kNone) {
    Branch& above = tree_.branches[parent.parent_branch];
    (above.left == as_leaf ? above.left : above.right) = as_branch;
  }
  const Split& split = parent.best.split;
  tree_.branches.push_back({split.feature, split.choice, as_leaf, ~(as_branch + 1), std::move(parent.best.left_bins)});
  tree_.facts.push_back({split.left, parent.gain});
  if (parent.left_child == kNone) return;
  for (const u32 side : {0U, 1U}) {
    Node& child = nodes_[parent.left_child + side];
    child.leaf = side == 0 ? parent.leaf : parent.branch + 1;
    child.parent_branch = parent.branch;
  }
}

void Frontier::add_children(u32 node) {
  const NodeState state = nodes_[node].state;
  const Split split = nodes_[node].best.split;
  const GrowthPlan& plan = *rules_->plan;
  const i64 l2 = feature_l2(plan.rules, rules_->tree, rules_->layout->features[split.feature]);
  nodes_[node].left_child = static_cast<u32>(nodes_.size());
  for (const u32 side : {0U, 1U}) {
    nodes_.emplace_back().state = child_state(rules_->tree, state, split.left, l2, plan.features[split.feature], side);
  }
}

}  // namespace trainer::cpu
