// Which workgroup searches which features.
#pragma once

#include <vector>

#include "engine/dataset/dataset.h"
#include "shaders/grow/state.h"

namespace trainer::vulkan {

// The arrays of the same names in Growth. Features that cannot be split are left out.
struct SearchPlan {
  SearchPlan(const Layout& layout, u32 group_goal);

  std::vector<u32> order;
  std::vector<SearchGroup> groups;
  std::vector<u32> piece_starts;
  std::vector<u8> piece_owners;
  std::vector<u32> category_index;
  u32 numeric_count = 0;
  u32 category_count = 0;
  u32 category_bins = 0;  // of the largest categorical feature

 private:
  void add_numeric(u32 number, const FeatureLayout& feature, u32 group_pieces);
};

}  // namespace trainer::vulkan
