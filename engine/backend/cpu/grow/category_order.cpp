#include "engine/backend/cpu/grow/category_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace trainer::cpu {
namespace {

constexpr u64 kBinMask = 0xffff;
// Rough keys that are further apart differ by 2^-27 of their ratios, and exact ones are good to 2^-29.
constexpr u64 kDoubt = u64{1} << 27;

// As category_key, from a division of doubles, of which it keeps 36 bits.
u64 rough_key(const TreeRules& tree, Sums sums, u32 bin) {
  const double ratio = static_cast<double>(sums.gradient) / static_cast<double>(padded_hessian(sums, tree.cat_smooth));
  const auto bits = std::bit_cast<i64>(ratio);
  return (static_cast<u64>(bits ^ ((bits >> 63) | std::numeric_limits<i64>::min())) & ~kBinMask) | bin;
}

// Drops keys that cannot be among the `count` least or greatest. It sifts as search_categories.comp does, with no
// branch that depends on a key.
void drop_middle(std::vector<u64>& keys, std::size_t count) {
  constexpr std::size_t kBuckets = 64;
  if (keys.size() <= 2 * kBuckets || count > kBuckets || count == 0) return;
  std::array<u64, kBuckets> least{};
  std::copy_n(keys.begin(), kBuckets, least.begin());
  std::array<u64, kBuckets> greatest = least;
  for (std::size_t i = kBuckets; i < keys.size(); ++i) {
    least[i % kBuckets] = min(least[i % kBuckets], keys[i]);
    greatest[i % kBuckets] = max(greatest[i % kBuckets], keys[i]);
  }
  std::ranges::nth_element(least, &least[count - 1]);
  std::ranges::nth_element(greatest, &greatest[kBuckets - count]);
  const u64 low = least[count - 1] + kDoubt;
  const u64 high = greatest[kBuckets - count] - kDoubt;
  std::size_t kept = 0;
  for (const u64 key : keys) {
    keys[kept] = key;
    kept += static_cast<std::size_t>(key <= low) | static_cast<std::size_t>(key >= high);
  }
  keys.resize(kept);
}

// A few keys, all different, are put in place by counting those below each, which mispredicts no branch.
void sort_keys(std::vector<u64>& keys) {
  constexpr std::size_t kFew = 20;
  if (keys.size() > kFew) {
    std::ranges::sort(keys);
    return;
  }
  std::array<u64, kFew> unsorted;
  const std::span<const u64> all(unsorted.begin(), std::ranges::copy(keys, unsorted.begin()).out);
  for (const u64 key : all) {
    std::size_t place = 0;
    for (const u64 other : all) place += other < key ? 1 : 0;
    keys[place] = key;
  }
}

}  // namespace

u32 order_categories(const GrowthRules& rules, const TreeRules& tree, std::span<const Cell> bins,
                     std::vector<u64>& keys) {
  keys.resize(bins.size());
  std::size_t count = 0;
  const u32 least_rows = rules.min_category_rows;
  for (u32 bin = 1; bin < bins.size(); ++bin) {
    keys[count] = bin;
    count += count_of(bins[bin]) >= least_rows ? 1 : 0;
  }
  keys.resize(count);
  for (u64& key : keys) key = rough_key(tree, sums_of(bins[key]), static_cast<u32>(key));
  const u32 longest = max_subset_length(rules, static_cast<u32>(count));
  drop_middle(keys, longest);
  sort_keys(keys);
  if (std::ranges::adjacent_find(keys, [](u64 low, u64 high) { return high - low <= kDoubt; }) != keys.end()) {
    for (u64& key : keys) key = category_key(tree, sums_of(bins[key & kBinMask]), key & kBinMask);
    sort_keys(keys);
  }
  return longest;
}

}  // namespace trainer::cpu
