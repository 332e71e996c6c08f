// Which features a node may split on: node_draws_feature and the interaction groups.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/search_rules.h"
#include "engine/backend/cpu/grow/tile_kernels.h"

namespace trainer::cpu {

class NodeDraws {
 public:
  explicit NodeDraws(const TileKernels& kernels) : kernels_(&kernels) {}

  // Both must outlive the calls that follow. All must be of one plan.
  void aim(const SearchRules& rules, const NodeState& node);

  [[nodiscard]] bool may_use(u32 feature) const { return rules_->uses_every_feature || is_drawn(feature); }
  // Bit i is may_use(members[i].feature), for at most kLanes members.
  [[nodiscard]] u32 usable(std::span<const Panel::Member> members) const;

 private:
  // One node's `shuffled`. Its hashes depend on few bits of a place, so they are made once.
  struct Shuffle {
    u64 key = 0;
    std::vector<u32> steps;             // as TileKernels::draw_halves writes them
    std::array<u8, kFewPlaces> places;  // where the tree has fewer features: the result for each
  };

  [[nodiscard]] bool is_drawn(u32 feature) const;
  [[nodiscard]] u32 shuffled_place(u32 place) const;

  const TileKernels* kernels_;
  const SearchRules* rules_ = nullptr;
  const NodeState* node_ = nullptr;
  u32 half_bits_ = 0;
  std::array<Shuffle, 2> shuffles_{};  // a node and its sibling take turns
  std::size_t current_ = 0;
};

}  // namespace trainer::cpu
