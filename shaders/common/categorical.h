// Splits on categories, as LightGBM makes them. Bin 0 (missing, rare and unseen) always goes right.
//
// With few bins, a candidate sends one bin left, and its choice is that bin. Under extra_trees the only
// bin is 1 + drawn_threshold(bin_count - 1).
// Otherwise the bins from 1 up with at least min_category_rows rows are sorted by category_key. A candidate
// sends left the first `length` of them from one end, for lengths up to max_subset_length that pass
// ends_group; its choice is subset_choice. Under extra_trees the only length is
// 1 + drawn_threshold(max_subset_length), and it is the first group.
#ifndef SHADERS_COMMON_CATEGORICAL_H
#define SHADERS_COMMON_CATEGORICAL_H

#include "shaders/common/split.h"

SHARED_BEGIN

SHARED_FN bool splits_by_subset(GrowthRules rules, FeatureLayout feature) {
  return feature.categorical != 0u && feature.bin_count > rules.max_cat_to_onehot;
}

// The `l2` that scores a split on this feature.
SHARED_FN i64 feature_l2(GrowthRules rules, TreeRules tree, FeatureLayout feature) {
  return splits_by_subset(rules, feature) ? tree.subset_l2 : tree.lambda_l2;
}

// Ascends with the smoothed gradient per hessian, then with the bin, which is its low 16 bits.
SHARED_FN u64 category_key(TreeRules rules, Sums sums, u32 bin) {
  Real ratio = real_divide(real_from(sums.gradient, 0), real_from(padded_hessian(sums, rules.cat_smooth), 0));
  return (u64(ratio + kRealHuge) << 16) | u64(bin);
}

SHARED_FN u32 max_subset_length(GrowthRules rules, u32 sorted_count) {
  return min(rules.max_cat_threshold, (sorted_count + 1u) / 2u);
}

// Whether a prefix is a candidate. `last_rows` is the row count of the last prefix that was, or 0.
SHARED_FN bool ends_group(GrowthRules rules, TreeRules tree, NodeState node, Cell left, u32 last_rows) {
  Sums sums = sums_of(left);
  return is_large_enough(tree, sums) && u32(sums.count) - last_rows >= rules.min_group_rows &&
         count_of(node.total) - u32(sums.count) >= rules.min_group_rows;
}

// `end` is 0 for the low keys and 1 for the high.
SHARED_FN u32 subset_choice(u32 end, u32 length) { return (end << 16) | length; }

SHARED_END

#endif
