#include "engine/backend/vulkan/grow/search_plan.h"

#include <algorithm>

namespace trainer::vulkan {

SearchPlan::SearchPlan(const Layout& layout, u32 group_goal) : category_index(layout.features.size(), kNone) {
  std::vector<u32> numeric;
  std::vector<u32> categorical;
  u64 numeric_cells = 0;
  for (u32 number = 0; number < layout.features.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    if (feature.bin_count < 2) continue;
    if (feature.categorical != 0) {
      category_index[number] = category_count++;
      category_bins = std::max(category_bins, feature.bin_count);
      categorical.push_back(number);
    } else {
      numeric.push_back(number);
      numeric_cells += feature.bin_count - 1;
    }
  }
  std::ranges::sort(numeric, {}, [&](u32 number) { return layout.features[number].first_cell; });
  const auto group_pieces = static_cast<u32>(std::min<u64>(numeric_cells / kPieceCells / group_goal + 1, 32));
  for (const u32 number : numeric) add_numeric(number, layout.features[number], group_pieces);
  numeric_count = static_cast<u32>(order.size());
  order.insert(order.end(), categorical.begin(), categorical.end());
}

void SearchPlan::add_numeric(u32 number, const FeatureLayout& feature, u32 group_pieces) {
  const u32 cell_count = feature.bin_count - 1;
  const u32 end = feature.first_cell + cell_count;
  const bool is_long = cell_count > kPieceCells;
  const bool may_join = !groups.empty() && !is_long && groups.back().feature_count < kGroupFeatures &&
                        groups.back().feature_count >= groups.back().piece_count;
  const bool joins_piece = may_join && end <= piece_starts.back() + kPieceCells;
  if (!joins_piece && (!may_join || groups.back().piece_count == group_pieces)) {
    groups.push_back({u32(piece_starts.size()), 0, u32(order.size()), 0, feature.first_cell});
  }
  SearchGroup& group = groups.back();
  const std::size_t first =
      joins_piece ? piece_owners.size() - kPieceCells + feature.first_cell - piece_starts.back() : piece_owners.size();
  for (u32 start = feature.first_cell; !joins_piece && start < end; start += kPieceCells) {
    piece_starts.push_back(start);
    ++group.piece_count;
  }
  piece_owners.resize(piece_starts.size() * kPieceCells, kNoOwner);
  std::fill_n(&piece_owners[first], cell_count, group.feature_count++);
  order.push_back(number);
}

}  // namespace trainer::vulkan
