// The parameters that shape one tree, in the units of its narrow sums, and the draws that follow from them.
#ifndef SHADERS_COMMON_RULES_H
#define SHADERS_COMMON_RULES_H

#include "shaders/common/gradient.h"
#include "shaders/common/layout.h"
#include "shaders/common/random.h"
#include "shaders/common/real.h"
#include "shaders/common/sums.h"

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
  u32 faint_gradient_share;  // Q32: with more of the bag faint than either share, a tree is fine. kNone: never
  u32 faint_hessian_share;
};
SHARED_SIZE(GrowthRules, 160)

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
  u32 fine;  // if not 0, rows carry fine pairs, `narrow` is their scale, and no sum is known to fit 32 bits
};
SHARED_SIZE(TreeRules, 112)

// Sets the narrow shifts, and the rules whose units follow from them.
SHARED_FN TreeRules in_narrow_units(GrowthRules rules, TreeRules result, Shifts narrow) {
  result.narrow = narrow;
  i32 gradient_shift = narrow.gradient;
  i32 hessian_shift = narrow.hessian;
  result.lambda_l1 = real_to_fixed(rules.lambda_l1, gradient_shift + kPenaltyBits);
  result.lambda_l2 = real_to_fixed(rules.lambda_l2, hessian_shift + kPenaltyBits);
  result.subset_l2 = result.lambda_l2 + real_to_fixed(rules.cat_l2, hessian_shift + kPenaltyBits);
  result.cat_smooth = real_to_fixed(rules.cat_smooth, hessian_shift + kPenaltyBits);
  result.min_hessian = real_to_fixed(rules.min_hessian, hessian_shift);
  if (real_from(result.min_hessian, -hessian_shift) < rules.min_hessian) result.min_hessian += 1;
  result.min_gain = real_scale(rules.min_gain, 2 * gradient_shift - hessian_shift);
  result.max_output =
      rules.max_output == kRealHuge ? kRealHuge : real_scale(rules.max_output, gradient_shift - hessian_shift);
  return result;
}

SHARED_FN TreeRules tree_rules(GrowthRules rules, GradientPair largest, u32 round_number, u32 tree) {
#ifdef __cplusplus
  TreeRules result{};
#else
  TreeRules result;
#endif
  result.wide = wide_shifts(largest, rules.row_count);
  result.path_smooth = rules.path_smooth;
  result.rounding_key = subkey(draw_key(rules.rounding_seed, kDrawRounding, round_number), u64(tree));
  result.feature_key = subkey(draw_key(rules.feature_seed, kDrawFeatures, round_number), u64(tree));
  result.threshold_key = subkey(draw_key(rules.threshold_seed, kDrawThresholds, round_number), u64(tree));
  result.min_rows = rules.min_rows;
  result.fine = 0u;
  return in_narrow_units(rules, result, narrow_shifts(largest, rules.gradient_bits, rules.hessian_bits));
}

// What quantizing under tree_rules finds in the bag. It adds up over blocks, devices and ranks.
struct Census {
  Cell total;
  u64 faint_gradients;
  u64 faint_hessians;
};
SHARED_SIZE(Census, 32)

SHARED_FN Census census_plus(Census a, Census b) {
  a.total = cell_plus(a.total, b.total);
  a.faint_gradients += b.faint_gradients;
  a.faint_hessians += b.faint_hessians;
  return a;
}

SHARED_FN bool needs_fine_sums(GrowthRules rules, Census census) {
  u32 count = count_of(census.total);
  return (rules.faint_gradient_share != kNone &&
          (census.faint_gradients << 32) > wide_product(count, rules.faint_gradient_share)) ||
         (rules.faint_hessian_share != kNone &&
          (census.faint_hessians << 32) > wide_product(count, rules.faint_hessian_share));
}

// How often a sum of `steps` can double and still fit a Cell.
SHARED_FN i32 finer_bits(u64 steps) { return min(max(46 - top_bit(steps), 0), kMostFinerBits); }

// The rules that the tree grows under. A few large rows leave a Cell's upper bits unused; fine steps put them to use.
SHARED_FN TreeRules refined(GrowthRules rules, TreeRules tree, Census census) {
  if (!needs_fine_sums(rules, census)) return tree;
  Sums sums = sums_of(census.total);
  Shifts shifts = tree.narrow;
  shifts.gradient += finer_bits(((u64(sums.count) - census.faint_gradients) << kNarrowBits) + census.faint_gradients);
  if (rules.hessian_bits == kNarrowBits) {
    shifts.hessian += finer_bits(u64(sums.hessian + sums.count + (tree.subset_l2 >> kPenaltyBits)));
  }
  tree.fine = 1u;
  return in_narrow_units(rules, tree, shifts);
}

SHARED_FN Cell cell_of_narrow(u32 pair) { return make_cell(i64(narrow_gradient(pair)), u64(narrow_hessian(pair)), 1u); }
SHARED_FN Cell cell_of_fine(u32 pair) { return make_cell(fine_gradient(pair), fine_hessian(pair), 1u); }
SHARED_FN Cell cell_of_entry(u32 pair, u32 fine) { return fine != 0u ? cell_of_fine(pair) : cell_of_narrow(pair); }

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
