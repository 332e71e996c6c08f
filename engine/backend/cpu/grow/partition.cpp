#include "engine/backend/cpu/grow/partition.h"

#include <numeric>
#include <tuple>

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

Census RowBlock::reset(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules,
                       const Sorter& sorter) {
  const u32* numbers = set.row_numbers.empty() ? nullptr : &set.row_numbers[first_row_];
  const Census census = sorter.kernels().quantize(gradients.subspan(first_row_, rows_.size()), rules, numbers,
                                                  set.first_row + first_row_, narrow_.data());
  std::iota(rows_.begin(), rows_.end(), first_row_);
  ranges_.assign(1, {0, count_of(census.total)});
  if (count_of(census.total) < rows_.size()) {
    std::ranges::transform(narrow_, sorter.flags(), [](u32 narrow) { return narrow != 0; });
    sorter.sort(rows_);
    sorter.sort(narrow_);
  }
  return census;
}

Cell RowBlock::refine(const Dataset& set, std::span<const GradientPair> gradients, const TreeRules& rules) {
  Cell total = empty_cell();
  for (u32 at = 0; at < ranges_[0].count; ++at) {
    narrow_[at] = fine_pair(gradients[rows_[at]], rules.narrow, draw(rules.rounding_key, set.row_number(rows_[at])));
    total = cell_plus(total, cell_of_fine(narrow_[at]));
  }
  return total;
}

void RowBlock::split(u32 node, u32 left_child, const Columns& columns, const SplitTest& test, const Sorter& sorter) {
  columns.mark(test, rows(node), sorter.flags());
  const u32 left_count = sorter.sort(rows(node));
  const Range range = ranges_[node];
  if (left_count != 0 && left_count != range.count) sorter.sort(narrow(node));
  if (ranges_.size() < left_child + 2) ranges_.resize(left_child + 2);
  ranges_[left_child] = {range.first, left_count};
  ranges_[left_child + 1] = {range.first + left_count, range.count - left_count};
}

void RowBlock::place(std::span<const Start> starts, const Route& route, const Sorter& sorter, u16* leaves) {
  for (const Start& start : starts) route.place(start.link, rows(start.node), sorter, leaves);
  route.place(route.root(), rows_.subspan(ranges_[0].count), sorter, leaves);
}

}  // namespace trainer::cpu
