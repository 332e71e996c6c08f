// The parameters that shape one tree, in the units of its narrow sums, and the draws that follow from them.
#ifndef SHADERS_COMMON_RULES_H
#define SHADERS_COMMON_RULES_H

#include "shaders/common/gradient.h"
#include "shaders/common/random.h"
#include "shaders/common/real.h"

SHARED_BEGIN

SHARED_CONST u32 kMaxLeaves = 65536u;
SHARED_CONST u32 kMaxInteractionGroups = 64u;

// Fixed for a training run. Reals are in the units of stored gradients and hessians.
struct GrowthRules {
  Real lambda_l1;
  Real lambda_l2;
  Real min_hessian;
  Real min_gain;
  Real max_output;  // kRealHuge: no cap
  Real path_smooth;
  Real cat_l2;
  Real cat_smooth;
  u64 row_count;  // training rows over all ranks
  u64 rounding_seed;
  u64 feature_seed;
  u64 threshold_seed;
  u32 max_leaves;
  u32 max_depth;  // kMaxLeaves: no limit
  u32 depthwise;
  u32 min_rows;  // at least 1
  u32 gradient_bits;
  u32 hessian_bits;
  u32 feature_count;
  u32 features_per_tree;
  u32 features_per_node;
  u32 extra_trees;
  u32 max_cat_to_onehot;
  u32 max_cat_threshold;
  u32 min_category_rows;  // rarer categories stay on the right
  u32 min_group_rows;
};
SHARED_SIZE(GrowthRules, 152)

struct FeatureRules {
  u64 groups;  // the interaction groups that hold the feature; all ones without constraints
  i32 monotone;
  u32 padding;
};
SHARED_SIZE(FeatureRules, 16)

// Penalties keep this many bits below one narrow step.
SHARED_CONST i32 kPenaltyBits = 14;

// One tree's share of the rules. Gains and outputs from here on are in narrow units.
struct TreeRules {
  i64 lambda_l1;  // these four have kPenaltyBits fraction bits
  i64 lambda_l2;
  i64 subset_l2;  // lambda_l2 + cat_l2
  i64 cat_smooth;
  i64 min_hessian;
  Real min_gain;
  Real max_output;
  Real path_smooth;
  u64 rounding_key;
  u64 feature_key;
  u64 threshold_key;
  Shifts narrow;
  Shifts wide;
  u32 min_rows;
  u32 padding;
};
SHARED_SIZE(TreeRules, 112)

SHARED_FN TreeRules tree_rules(GrowthRules rules, GradientPair largest, u32 round_number, u32 tree) {
  TreeRules result;
  result.narrow = narrow_shifts(largest, rules.gradient_bits, rules.hessian_bits);
  result.wide = wide_shifts(largest, rules.row_count);
  i32 gradient_shift = result.narrow.gradient;
  i32 hessian_shift = result.narrow.hessian;
  result.lambda_l1 = real_to_fixed(rules.lambda_l1, gradient_shift + kPenaltyBits);
  result.lambda_l2 = real_to_fixed(rules.lambda_l2, hessian_shift + kPenaltyBits);
  result.subset_l2 = result.lambda_l2 + real_to_fixed(rules.cat_l2, hessian_shift + kPenaltyBits);
  result.cat_smooth = real_to_fixed(rules.cat_smooth, hessian_shift + kPenaltyBits);
  result.min_hessian = real_to_fixed(rules.min_hessian, hessian_shift);
  if (real_from(result.min_hessian, -hessian_shift) < rules.min_hessian) result.min_hessian += 1;
  result.min_gain = real_scale(rules.min_gain, 2 * gradient_shift - hessian_shift);
  result.max_output =
      rules.max_output == kRealHuge ? kRealHuge : real_scale(rules.max_output, gradient_shift - hessian_shift);
  result.path_smooth = rules.path_smooth;
  result.rounding_key = subkey(draw_key(rules.rounding_seed, kDrawRounding, round_number), u64(tree));
  result.feature_key = subkey(draw_key(rules.feature_seed, kDrawFeatures, round_number), u64(tree));
  result.threshold_key = subkey(draw_key(rules.threshold_seed, kDrawThresholds, round_number), u64(tree));
  result.min_rows = rules.min_rows;
  result.padding = 0u;
  return result;
}

// The feature's place among the tree's features, or at least features_per_tree if the tree leaves it out.
SHARED_FN u32 feature_place(GrowthRules rules, TreeRules tree, u32 feature) {
  if (rules.features_per_tree == rules.feature_count) return feature;
  return shuffled(tree.feature_key, feature, rules.feature_count);
}

// Whether the node at `path` may split on the feature at `place`.
SHARED_FN bool node_draws_feature(GrowthRules rules, TreeRules tree, u64 path, u32 place) {
  if (place >= rules.features_per_tree) return false;
  if (rules.features_per_node == rules.features_per_tree) return true;
  return shuffled(subkey(tree.feature_key, path), place, rules.features_per_tree) < rules.features_per_node;
}

// Under extra_trees, the one threshold of `count` that the node tries on a feature.
SHARED_FN u32 drawn_threshold(TreeRules tree, u64 path, u32 feature, u32 count) {
  return draw_below(subkey(tree.threshold_key, path), feature, count);
}

SHARED_END

#endif
