// The order of growth of one tree. Nodes are *expanded* (partitioned, and their children searched) in waves, some
// ahead of need; splits enter the tree strictly in the order that one-at-a-time growth takes them.
#pragma once

#include <vector>

#include "engine/backend/cpu/grow/node.h"
#include "engine/backend/cpu/grow/search_rules.h"

namespace trainer::cpu {

class Frontier {
 public:
  // Starts a tree whose only node is the root, 0. The bag may be empty.
  void reset(const SearchRules& rules, Cell total);

  // Call once a node's search has ended.
  void offer(u32 node);

  // Takes all splits that are settled, and gives children to the nodes to expand next, which it returns. None means
  // that the tree is whole. Unless the divisor is 0, those include nodes that will probably, but not surely, be needed,
  // from that share of the splits still to be made.
  std::vector<u32> next_wave(u32 look_ahead_divisor);

  // Once the tree is whole: the deepest nodes in it, which share its rows among them.
  [[nodiscard]] std::vector<Start> starts() const;

  [[nodiscard]] std::vector<Node>& nodes() { return nodes_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] GrownTree& tree() { return tree_; }

 private:
  struct Waiting {
    u64 priority;
    u64 path;
    u32 node;

    bool operator<(const Waiting& other) const { return comes_first(other.priority, other.path, priority, path); }
  };

  [[nodiscard]] u32 splits_left() const;
  [[nodiscard]] bool awaits_expansion(u32 node) const;
  void push(std::vector<Waiting>& heap, u32 node) const;
  // Removes the first waiting node; its children, if it has any, wait in its place.
  u32 pop(std::vector<Waiting>& heap) const;
  void take_split(u32 node);
  void add_children(u32 node);

  const SearchRules* rules_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<Waiting> waiting_;
  GrownTree tree_{};
};

}  // namespace trainer::cpu
