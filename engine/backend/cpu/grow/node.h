// A node of a tree that is growing.
#pragma once

#include <cstddef>
#include <vector>

#include "shaders/common/split.h"

namespace trainer::cpu {

struct Finding {
  Split split = no_split();
  std::vector<u32> left_bins;  // as in Branch
};

struct Node {
  NodeState state{};
  Finding best;
  Real gain = 0;
  // No candidate that scores less can matter. Threads that search the node raise it for each other.
  double least_score = 0;
  std::byte* histogram = nullptr;  // if it is kept for subtraction
  u32 left_child = kNone;          // once its rows are partitioned; the right child follows it
  u32 branch = kNone;              // once its split is in the tree
  u32 leaf = 0;                    // the leaf number it has, or had before its split
  u32 parent_branch = kNone;
  u32 home = 0;  // the thread that searched it, and has its sums in its cache

  [[nodiscard]] u32 row_count() const { return count_of(state.total); }
};

// A node whose rows are known, and the place in the tree that they have reached: a branch, or ~leaf.
struct Start {
  u32 node;
  i32 link;
};

}  // namespace trainer::cpu
