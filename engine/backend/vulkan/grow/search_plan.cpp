#include "engine/backend/vulkan/grow/search_plan.h"

namespace trainer::vulkan {

SearchPlan::SearchPlan(const Layout& layout, u32 group_goal) : category_index(layout.features.size(), kNone) {
  std::vector<u32> fine;
  std::vector<u32> coarse;
  std::vector<u32> categorical;
  for (u32 number = 0; number < layout.features.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    if (feature.bin_count < 2) continue;
    if (feature.categorical != 0) {
      category_index[number] = category_count++;
      category_bins = std::max(category_bins, feature.bin_count);
      categorical.push_back(number);
    } else {
      (feature.bin_count > kLaneBins ? fine : coarse).push_back(number);
    }
  }

  const auto has_missing = [&](u32 number) { return layout.features[number].missing_bin != kNone; };
  const auto add_groups = [&](std::span<const u32> features, std::size_t group_size, bool by_team) {
    for (std::size_t first = 0; first < features.size(); first += group_size) {
      const auto members = features.subspan(first, std::min(group_size, features.size() - first));
      groups.push_back({u32(order.size() + first), u32(members.size()), by_team ? 1U : 0U,
                        std::ranges::any_of(members, has_missing) ? 2U : 1U});
    }
    order.insert(order.end(), features.begin(), features.end());
  };
  // lavapipe 22.3 ends an invocation's loops after 65,535 turns, which 8 features of kMaxBins stay within.
  add_groups(fine, std::clamp<std::size_t>((fine.size() + group_goal - 1) / group_goal, 1, 8), true);
  add_groups(coarse, kTeamLanes, false);
  numeric_count = static_cast<u32>(order.size());
  order.insert(order.end(), categorical.begin(), categorical.end());
}

}  // namespace trainer::vulkan
