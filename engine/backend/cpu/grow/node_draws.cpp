#include "engine/backend/cpu/grow/node_draws.h"

namespace trainer::cpu {

void NodeDraws::aim(const SearchRules& rules, const NodeState& node) {
  rules_ = &rules;
  node_ = &node;
  const u32 count = rules.plan->rules.features_per_tree;
  if (rules.plan->rules.features_per_node == count) return;
  const u64 key = subkey(rules.tree.feature_key, node.path);
  const auto is_known = [&] { return shuffles_[current_].key == key && !shuffles_[current_].steps.empty(); };
  if (is_known()) return;
  current_ = 1 - current_;
  if (is_known()) return;
  Shuffle& shuffle = shuffles_[current_];
  shuffle.key = key;
  half_bits_ = max(2U, static_cast<u32>(top_bit(count) + 2) >> 1);
  shuffle.steps.resize(kShuffleSteps << half_bits_);
  kernels_->draw_halves(key, half_bits_, shuffle.steps);
  if (count < kFewPlaces) kernels_->shuffle_few(shuffle.steps.data(), half_bits_, count, shuffle.places.data());
}

[[gnu::always_inline]] inline u32 NodeDraws::shuffled_place(u32 place) const {
  const Shuffle& shuffle = shuffles_[current_];
  const u32 count = rules_->plan->rules.features_per_tree;
  return count < kFewPlaces ? shuffle.places[place] : shuffled_by_steps(shuffle.steps.data(), half_bits_, place, count);
}

bool NodeDraws::is_drawn(u32 feature) const {
  const GrowthPlan& plan = *rules_->plan;
  const u32 place = rules_->places[feature];
  if (place >= plan.rules.features_per_tree || (node_->groups & plan.features[feature].groups) == 0) return false;
  return plan.rules.features_per_node == plan.rules.features_per_tree ||
         shuffled_place(place) < plan.rules.features_per_node;
}

u32 NodeDraws::usable(std::span<const Panel::Member> members) const {
  u32 bits = 0;
  for (std::size_t i = 0; i < members.size(); ++i) bits |= u32{may_use(members[i].feature)} << i;
  return bits;
}

}  // namespace trainer::cpu
