// Which features a node may split on: node_draws_feature and the interaction groups.
// The shuffle's hashes depend on few bits of a feature's place, so they are made once for the node.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/search_rules.h"
#include "engine/backend/cpu/grow/tile_kernels.h"

namespace trainer::cpu {

class NodeDraws {
 public:
  explicit NodeDraws(const TileKernels& kernels) : kernels_(&kernels) {}

  // Both must outlive the calls that follow.
  void aim(const SearchRules& rules, const NodeState& node);

  [[nodiscard]] bool may_use(u32 feature) const { return rules_->uses_every_feature || is_drawn(feature); }
  // Bit i is may_use(members[i].feature), for at most kLanes members.
  [[nodiscard]] u32 usable(std::span<const Panel::Member> members) const;

 private:
  // Whether the tree has the feature, and the path allows it.
  [[nodiscard]] bool is_open(u32 feature) const;
  [[nodiscard]] bool is_drawn(u32 feature) const;
  // One turn of the loop in `shuffled`.
  [[nodiscard]] u32 shuffle_once(u32 index) const;

  const TileKernels* kernels_;
  const SearchRules* rules_ = nullptr;
  const NodeState* node_ = nullptr;
  u64 key_ = 0;
  u32 half_bits_ = 0;
  std::vector<u32> steps_;  // [step of the Feistel network][one half]: what it does to the other half
};

}  // namespace trainer::cpu
