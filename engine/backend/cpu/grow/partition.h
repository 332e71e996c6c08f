// Which rows are in which node. Rows are cut into *blocks*, each with its own partition, so threads need not agree
// on where rows go, and all that one block reads and writes fits a core's cache.
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/grow/columns.h"
#include "engine/backend/cpu/grow/node.h"
#include "engine/backend/cpu/grow/row_bits.h"

namespace trainer::cpu {

constexpr std::size_t kMaxBlockRows = std::size_t{1} << 17;

// One thread's means of partitioning up to `capacity` rows.
class Sorter {
 public:
  Sorter(const Kernels& kernels, std::size_t capacity)
      : kernels_(&kernels), flags_(capacity + kWordRows), spare_(capacity), listed_(capacity) {}

  [[nodiscard]] const Kernels& kernels() const { return *kernels_; }
  [[nodiscard]] u8* flags() const { return flags_.data(); }
  // Moves the values whose flag is 1 to the front, keeping order, and counts them.
  u32 sort(std::span<u32> values) const {  // NOLINT(modernize-use-nodiscard)
    return static_cast<u32>(kernels_->partition(values, flags_.data(), spare_.data()));
  }
  // Valid until the next call.
  [[nodiscard]] std::span<u32> list(const RowBits& rows) const { return rows.list(listed_.data()); }

 private:
  const Kernels* kernels_;
  Buffer<u8> flags_;
  Buffer<u32> spare_;
  Buffer<u32> listed_;
};

// A tree in the terms of one set.
struct Route {
  Route() = default;
  Route(const Columns& set_columns, const BinnedTree& tree);

  [[nodiscard]] i32 root() const { return branches->empty() ? ~0 : 0; }
  // Writes leaves[row] for rows that have reached `link`, and reorders them. They must ascend, unless it is a leaf.
  void place(i32 link, std::span<u32> rows, const Sorter& sorter, u16* leaves) const;
  void place(i32 link, RowBits rows, const Sorter& sorter, u16* leaves) const;

  const Columns* columns = nullptr;
  const BinnedTree* branches = nullptr;
  std::vector<SplitTest> tests;  // by branch
};

// One tree's partition of a run of training rows. Each node has a range of the block's list, in which its rows ascend
// and carry their narrow values with them. A large node is held as bits, and fills its range only when it is asked to.
class alignas(kCacheLineBytes) RowBlock {
 public:
  static constexpr std::size_t kWordsPerRow = 3;
  // It reads this far past its rows' storage.
  static constexpr std::size_t kSpareWords = 16;

  RowBlock(u32 first_row, u32 row_count, u32* storage)
      : first_row_(first_row),
        rows_(storage, row_count),
        narrow_(storage + row_count, row_count),
        narrow_by_row_(narrow_.data() + row_count, row_count) {}

  // Puts the rows of the bag in node 0 and returns their census. `gradients` is by row of the whole set.
  Census reset(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules,
               const Sorter& sorter);
  // Gives them fine values instead, and returns their sum.
  Cell refine(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules);

  // Nodes below `count` may then be split and listed by several threads at once.
  void make_room(std::size_t count) {
    if (parts_.size() < count) parts_.resize(count);
  }
  void split(u32 node, u32 left_child, const Columns& columns, const SplitTest& test, const Sorter& sorter);
  // Makes rows(node) and narrow(node) valid until the node is split. A root needs it only if it is whole.
  void list(u32 node);

  // Writes the leaf of every row, in the bag or not, once `route` is the whole tree.
  void place(std::span<const Start> starts, const Route& route, const Sorter& sorter, u16* leaves);

  [[nodiscard]] u32 first_row() const { return first_row_; }
  [[nodiscard]] u32 row_count(u32 node) const { return parts_[node].count; }
  // Whether the node has all of the block's rows, for which narrow_by_row() serves without a list.
  [[nodiscard]] bool is_whole(u32 node) const { return parts_[node].count == rows_.size(); }
  [[nodiscard]] std::span<const u32> narrow_by_row() const { return narrow_by_row_; }
  [[nodiscard]] std::span<u32> rows(u32 node) const { return rows_.subspan(parts_[node].first, parts_[node].count); }
  [[nodiscard]] std::span<u32> narrow(u32 node) const {
    return narrow_.subspan(parts_[node].first, parts_[node].count);
  }

 private:
  struct alignas(kCacheLineBytes) Part {
    u32 first = 0;
    u32 count = 0;
    RowBits bits{};  // of no rows, unless they are dense
    bool is_listed = true;
    u32 left_child = kNone;
  };

  void hold_as_bits(u32 node, u32 first, RowBits bits);
  void place_node(u32 node, i32 link, const Route& route, const Sorter& sorter, u16* leaves);

  u32 first_row_;
  std::span<u32> rows_;  // those of the bag, by node
  std::span<u32> narrow_;
  std::span<u32> narrow_by_row_;
  std::vector<Part> parts_;  // by node; those past the tree's last are left from earlier trees
  RowBits out_of_bag_;
};

}  // namespace trainer::cpu
