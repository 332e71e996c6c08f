// Some lanes of one strip, seen as a tile of their own.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/panels.h"

namespace trainer::cpu {

class GatheredTile {
 public:
  // Adds the lane of `from` that has these members. Lanes must come in the strip's order.
  void add(const Panel& from, std::span<const Panel::Member> members) {
    const u32 source = members.front().lane;
    if (bytes_.empty()) {
      tile_.codes = from.codes;
      tile_.stride = from.stride;
    }
    bytes_.push_back(static_cast<u8>(from.codes - tile_.codes + source));
    const u32 lane = tile_.add_lane(from.code_counts[source], source < from.plain_lane_count);
    for (const Panel::Member& member : members) tile_.members.push_back({member.feature, lane, member.first_code});
  }

  void clear() {
    bytes_.clear();
    tile_.members.clear();
    tile_.code_counts.clear();
    tile_.shape = {};
    tile_.plain_lane_count = 0;
  }

  [[nodiscard]] const Panel& tile() const { return tile_; }
  // By lane: where in the tile's rows its codes are.
  [[nodiscard]] std::span<const u8> bytes() const { return bytes_; }

 private:
  Panel tile_;
  std::vector<u8> bytes_;
};

}  // namespace trainer::cpu
