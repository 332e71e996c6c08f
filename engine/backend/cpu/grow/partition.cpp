#include "engine/backend/cpu/grow/partition.h"

#include <tuple>
#include <utility>

namespace trainer::cpu {
namespace {

void place_all(std::span<const u32> rows, i32 link, u16* leaves) {
  for (const u32 row : rows) leaves[row] = static_cast<u16>(~link);
}

// For a branch with two leaves, whose rows need no sorting.
void place_by_flags(std::span<const u32> rows, const u8* flags, const Branch& branch, u16* leaves) {
  const std::array<u16, 2> leaf_of_flag{static_cast<u16>(~branch.right), static_cast<u16>(~branch.left)};
  for (std::size_t i = 0; i < rows.size(); ++i) leaves[rows[i]] = leaf_of_flag[flags[i]];
}

}  // namespace

Route::Route(const Columns& set_columns, const BinnedTree& tree) : columns(&set_columns), branches(&tree) {
  tests.reserve(tree.size());
  for (const Branch& branch : tree)
    tests.push_back(columns->make_test(branch.feature, branch.choice, branch.left_bins));
}

// Only the smaller side takes a call, which bounds the depth.
void Route::place(i32 link, std::span<u32> rows, const Sorter& sorter, u16* leaves) const {
  while (link >= 0 && !rows.empty()) {
    const Branch& branch = (*branches)[link];
    columns->mark(tests[link], rows, sorter.flags());
    if (branch.left < 0 && branch.right < 0) {
      place_by_flags(rows, sorter.flags(), branch, leaves);
      return;
    }
    const u32 left_count = sorter.sort(rows);
    std::pair smaller{branch.left, rows.first(left_count)};
    std::pair larger{branch.right, rows.subspan(left_count)};
    if (smaller.second.size() > larger.second.size()) std::swap(smaller, larger);
    place(smaller.first, smaller.second, sorter, leaves);
    std::tie(link, rows) = larger;
  }
  place_all(rows, link, leaves);
}

void Route::place(i32 link, RowBits rows, const Sorter& sorter, u16* leaves) const {
  while (rows.is_dense()) {
    if (link < 0) return rows.fill(static_cast<u16>(~link), leaves);
    const Branch& branch = (*branches)[link];
    std::optional<RowBits> left = columns->take_left(tests[link], rows);
    if (!left) break;
    std::pair smaller{branch.left, std::move(*left)};
    std::pair larger{branch.right, std::move(rows)};
    if (smaller.second.count() > larger.second.count()) std::swap(smaller, larger);
    place(smaller.first, std::move(smaller.second), sorter, leaves);
    std::tie(link, rows) = std::move(larger);
  }
  place(link, sorter.list(rows), sorter, leaves);
}

Census RowBlock::reset(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules,
                       const Sorter& sorter) {
  const u32* numbers = set.row_numbers.empty() ? nullptr : &set.row_numbers[first_row_];
  const Census census = sorter.kernels().quantize(gradients.subspan(first_row_, rows_.size()), rules, numbers,
                                                  set.first_row + first_row_, narrow_by_row_.data());
  RowBits bag(sorter.kernels(), first_row_, static_cast<u32>(rows_.size()));
  make_room(1);
  if (count_of(census.total) == bag.count()) {
    parts_[0] = {.count = bag.count(), .bits = std::move(bag), .is_listed = false};
    return census;
  }
  static constexpr std::array<u8, kCodes> kIsZero{1};
  std::ranges::transform(narrow_by_row_, sorter.flags(), [](u32 narrow) { return narrow != 0; });
  out_of_bag_ = bag.take(sorter.flags(), kIsZero.data());
  hold_as_bits(0, 0, std::move(bag));
  list(0);
  return census;
}

Cell RowBlock::refine(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules) {
  Cell total = empty_cell();
  for (u32 at = 0; at < parts_[0].count; ++at) {
    const u32 row = is_whole(0) ? first_row_ + at : rows_[at];
    narrow_[at] = fine_pair(gradients[row], rules.narrow, draw(rules.rounding_key, set.row_number(row)));
    narrow_by_row_[row - first_row_] = narrow_[at];
    total = cell_plus(total, cell_of_fine(narrow_[at]));
  }
  return total;
}

void RowBlock::split(u32 node, u32 left_child, const Columns& columns, const SplitTest& test, const Sorter& sorter) {
  Part& parent = parts_[node];
  parent.left_child = left_child;
  if (std::optional<RowBits> left = columns.take_left(test, parent.bits)) {
    hold_as_bits(left_child, parent.first, std::move(*left));
    hold_as_bits(left_child + 1, parent.first + parts_[left_child].count, std::exchange(parent.bits, {}));
    return;
  }
  list(node);
  parent.bits = {};
  columns.mark(test, rows(node), sorter.flags());
  const u32 left_count = sorter.sort(rows(node));
  if (left_count != 0 && left_count != parent.count) sorter.sort(narrow(node));
  parts_[left_child] = {.first = parent.first, .count = left_count};
  parts_[left_child + 1] = {.first = parent.first + left_count, .count = parent.count - left_count};
}

void RowBlock::list(u32 node) {
  Part& part = parts_[node];
  if (!std::exchange(part.is_listed, true))
    part.bits.list(rows(node).data(), narrow_by_row_.data(), narrow(node).data());
}

void RowBlock::hold_as_bits(u32 node, u32 first, RowBits bits) {
  Part& part = parts_[node] = {.first = first, .count = bits.count(), .bits = std::move(bits), .is_listed = false};
  if (part.bits.is_dense()) return;
  list(node);
  part.bits = {};
}

void RowBlock::place(std::span<const Start> starts, const Route& route, const Sorter& sorter, u16* leaves) {
  for (const Start& start : starts) place_node(start.node, start.link, route, sorter, leaves);
  route.place(route.root(), std::exchange(out_of_bag_, {}), sorter, leaves);
}

// A leaf has children here if it was expanded ahead of a need that never came.
void RowBlock::place_node(u32 node, i32 link, const Route& route, const Sorter& sorter, u16* leaves) {
  Part& part = parts_[node];
  if (part.left_child != kNone) {
    for (const u32 side : {0U, 1U}) place_node(part.left_child + side, link, route, sorter, leaves);
  } else if (part.bits.is_dense()) {
    route.place(link, std::exchange(part.bits, {}), sorter, leaves);
  } else {
    route.place(link, rows(node), sorter, leaves);
  }
}

}  // namespace trainer::cpu
