#include "engine/backend/cpu/grow/node_draws.h"

#include <array>
#include <utility>

namespace trainer::cpu {
namespace {

constexpr u32 kFeistelSteps = 6;

}  // namespace

void NodeDraws::aim(const SearchRules& rules, const NodeState& node) {
  rules_ = &rules;
  node_ = &node;
  const GrowthRules& growth = rules.plan->rules;
  if (growth.features_per_node == growth.features_per_tree) return;
  const u64 key = subkey(rules.tree.feature_key, node.path);
  if (key == key_ && !steps_.empty()) return;
  key_ = key;
  half_bits_ = max(2U, static_cast<u32>(top_bit(growth.features_per_tree) + 2) >> 1);
  steps_.resize(kFeistelSteps << half_bits_);
  kernels_->draw_halves(key, half_bits_, steps_);
}

u32 NodeDraws::shuffle_once(u32 index) const {
  const std::size_t size = std::size_t{1} << half_bits_;
  u32 high = index >> half_bits_;
  u32 low = index & static_cast<u32>(size - 1);
#pragma GCC unroll 3
  for (std::size_t step = 0; step < kFeistelSteps; step += 2) {
    high ^= steps_[step * size + low];
    low ^= steps_[(step + 1) * size + high];
  }
  return (high << half_bits_) | low;
}

bool NodeDraws::is_open(u32 feature) const {
  const GrowthPlan& plan = *rules_->plan;
  return rules_->places[feature] < plan.rules.features_per_tree && (node_->groups & plan.features[feature].groups) != 0;
}

bool NodeDraws::is_drawn(u32 feature) const {
  const GrowthRules& growth = rules_->plan->rules;
  if (!is_open(feature)) return false;
  if (growth.features_per_node == growth.features_per_tree) return true;
  u32 place = shuffle_once(rules_->places[feature]);
  while (place >= growth.features_per_tree) place = shuffle_once(place);
  return place < growth.features_per_node;
}

// The members take each turn of the shuffle together, so that no branch depends on one of them.
u32 NodeDraws::usable(std::span<const Panel::Member> members) const {
  const GrowthPlan& plan = *rules_->plan;
  std::array<u32, kLanes> places;
  u32 unsettled = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    places[i] = rules_->places[members[i].feature];
    unsettled |= u32{is_open(members[i].feature)} << i;
  }
  if (plan.rules.features_per_node == plan.rules.features_per_tree) return unsettled;
  u32 drawn = 0;
  while (unsettled != 0) {
    for (u32 left = std::exchange(unsettled, 0); left != 0; left &= left - 1) {
      const int i = std::countr_zero(left);
      places[i] = shuffle_once(places[i]);
      drawn |= u32{places[i] < plan.rules.features_per_node} << i;
      unsettled |= u32{places[i] >= plan.rules.features_per_tree} << i;
    }
  }
  return drawn;
}

}  // namespace trainer::cpu
