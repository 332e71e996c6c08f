// Weighted percentiles by group, as shaders/common/selection.h describes.
// Twins: shaders/score/{select_count,select_digit}.comp
#pragma once

#include <span>
#include <vector>

#include "engine/base/team.h"
#include "shaders/common/portable.h"

namespace trainer::cpu {

struct KeyedGroups {
  std::span<const u32> keys;     // kNoKey leaves a row out
  std::span<const u16> groups;   // if empty, every row is in group 0
  std::span<const u32> weights;  // if empty, 1
  u32 group_count = 1;
};

// For each group, the least key at which the weights make up `share` (Q32) of the group's; kNoKey if it is empty.
std::vector<u32> select_percentiles(const KeyedGroups& rows, u32 share, Team& team);

}  // namespace trainer::cpu
