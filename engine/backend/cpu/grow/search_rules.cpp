#include "engine/backend/cpu/grow/search_rules.h"

namespace trainer::cpu {

SearchRules::SearchRules(const Layout& set_layout, const Panels& set_panels, const GrowthPlan& growth_plan)
    : layout(&set_layout),
      panels(&set_panels),
      plan(&growth_plan),
      uses_every_feature(plan->rules.features_per_node == plan->rules.feature_count &&
                         std::ranges::all_of(plan->features, [](FeatureRules one) { return one.groups == ~u64{0}; })) {}

void SearchRules::start_tree(const TreeRules& rules) {
  tree = rules;
  if (!places.empty() && plan->rules.features_per_tree == plan->rules.feature_count) return;
  places.resize(plan->rules.feature_count);
  for (u32 feature = 0; feature < places.size(); ++feature)
    places[feature] = feature_place(plan->rules, rules, feature);
  lane_masks.clear();
  for (const Panel& panel : panels->list) {
    u32& mask = lane_masks.emplace_back();
    for (const Panel::Member& member : panel.members) {
      if (places[member.feature] < plan->rules.features_per_tree) mask |= 1U << member.lane;
    }
  }
}

bool SearchRules::can_split(Cell total, u32 depth) const {
  NodeState node{};
  node.total = total;
  node.depth = depth;
  return may_split(plan->rules, node) && sums_of(total).hessian / 2 >= tree.min_hessian;
}

}  // namespace trainer::cpu
