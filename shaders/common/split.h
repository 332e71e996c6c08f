// What a split is worth, and which of two splits or nodes comes first.
//
// The candidates of a node, given that the feature is drawn and shares an interaction group with it:
//   Numeric: each threshold bin that has rows in the node (bins up to it go left). If the node has
//     missing rows, each is tried with them on the right and on the left; if not, missing values go
//     where 0 goes. Under extra_trees the only threshold is drawn_threshold(value bins - 1, at least 1),
//     whether it has rows or not.
//   Categorical: see categorical.h.
// The best has the greatest score; ties go to the lower feature, then the lower choice. It is taken if its
// gain, the score less the node's own, exceeds min_gain.
#ifndef SHADERS_COMMON_SPLIT_H
#define SHADERS_COMMON_SPLIT_H

#include "shaders/common/layout.h"
#include "shaders/common/rules.h"
#include "shaders/common/sums.h"

SHARED_BEGIN

// Everything a node inherits from its path. None of it depends on the order in which nodes are split.
struct NodeState {
  Cell total;
  u64 path;    // a hash of the turns from the root
  u64 groups;  // interaction groups that hold every feature on the path
  Real value;  // the output it would have as a leaf
  Real lower;  // monotone bounds on outputs below it
  Real upper;
  u32 depth;
  u32 padding;
};
SHARED_SIZE(NodeState, 64)

SHARED_CONST Real kNoScore = -kRealHuge;

struct Split {
  Cell left;
  Real score;  // kNoScore: no split
  u32 feature;
  u32 choice;  // numeric: 2 * threshold + (missing goes left); categorical: see categorical.h
};
SHARED_SIZE(Split, 32)

SHARED_FN Split no_split() {
  Split split;
  split.left = empty_cell();
  split.score = kNoScore;
  split.feature = kNone;
  split.choice = kNone;
  return split;
}

SHARED_FN bool is_better(Split a, Split b) {
  bool is_earlier = ((u64(a.feature) << 32) | u64(a.choice)) < ((u64(b.feature) << 32) | u64(b.choice));
  return a.score + (is_earlier ? 1 : 0) > b.score;
}

SHARED_FN u32 value_bin_count(FeatureLayout feature) {
  return feature.bin_count - (feature.missing_bin == kNone ? 0u : 1u);
}

// The choice of a threshold in a node that has no missing rows.
SHARED_FN u32 plain_choice(FeatureLayout feature, u32 threshold) {
  return 2u * threshold + (feature.zero_bin <= threshold ? 1u : 0u);
}

SHARED_FN bool numeric_goes_left(FeatureLayout feature, u32 choice, u32 bin) {
  return bin == feature.missing_bin ? (choice & 1u) != 0u : bin <= (choice >> 1);
}

// |gradient| less lambda_l1, and hessian plus `l2`, with kPenaltyBits fraction bits.
SHARED_FN i64 shrunk_gradient(TreeRules rules, Sums sums) {
  return max(i64(0), i64(magnitude(sums.gradient) << kPenaltyBits) - rules.lambda_l1);
}
SHARED_FN i64 padded_hessian(Sums sums, i64 l2) { return (sums.hessian << kPenaltyBits) + l2; }

struct Fit {
  Real value;
  Real score;  // twice the loss that the value removes
};

SHARED_FN Real pull_of(TreeRules rules, Sums sums) {
  return real_from_parts(sums.gradient > 0, u64(shrunk_gradient(rules, sums)), -kPenaltyBits);
}

// The best output for `sums` inside `parent`, after the cap, the smoothing and the bounds.
SHARED_FN Fit fit_leaf(TreeRules rules, NodeState parent, Sums sums, i64 l2) {
  Real pull = pull_of(rules, sums);
  Real hessian = real_from(padded_hessian(sums, l2), -kPenaltyBits);
  Real ideal = real_divide(pull, hessian);
  Real value = min(max(ideal, -rules.max_output), rules.max_output);
  if (rules.path_smooth != 0) {
    Real count = real_from(sums.count, 0);
    value = real_divide(real_add(real_multiply(value, count), real_multiply(parent.value, rules.path_smooth)),
                        real_add(count, rules.path_smooth));
  }
  Fit fit;
  fit.value = min(max(value, parent.lower), parent.upper);
  fit.score = real_multiply(pull, ideal);
  if (fit.value != ideal) {
    // The minimum keeps rounding from lifting a constrained score above the free one, which screens rely on.
    Real slope = real_add(real_scale(pull, 1), -real_multiply(hessian, fit.value));
    fit.score = min(fit.score, real_multiply(slope, fit.value));
  }
  return fit;
}

// Whether nothing moves the outputs inside `parent` from their ideal values.
SHARED_FN bool fits_freely(TreeRules rules, NodeState parent) {
  return (rules.path_smooth | (rules.max_output ^ kRealHuge) | (parent.upper ^ kRealHuge) |
          (parent.lower ^ -kRealHuge)) == 0;
}

// Then this is the score of fit_leaf. It has no branch, so a GPU works on both sides of a split at once.
SHARED_FN Real free_score(TreeRules rules, Sums sums, i64 l2) {
  Real pull = pull_of(rules, sums);
  return real_multiply(pull, real_divide(pull, real_from(padded_hessian(sums, l2), -kPenaltyBits)));
}

SHARED_FN bool is_large_enough(TreeRules rules, Sums sums) {
  return sums.count >= i64(u64(rules.min_rows)) && sums.hessian >= rules.min_hessian;
}

// kNoScore if a side is too small or the outputs run against `monotone`.
SHARED_FN Real split_score(TreeRules rules, NodeState node, Cell left, i64 l2, i32 monotone) {
  Sums left_sums = sums_of(left);
  Sums right_sums = sums_of(cell_minus(node.total, left));
  if (!is_large_enough(rules, left_sums) || !is_large_enough(rules, right_sums)) return kNoScore;
  if (monotone == 0 && fits_freely(rules, node)) {
    return real_add(free_score(rules, left_sums, l2), free_score(rules, right_sums, l2));
  }
  Fit left_fit = fit_leaf(rules, node, left_sums, l2);
  Fit right_fit = fit_leaf(rules, node, right_sums, l2);
  if (monotone > 0 && left_fit.value > right_fit.value) return kNoScore;
  if (monotone < 0 && left_fit.value < right_fit.value) return kNoScore;
  return real_add(left_fit.score, right_fit.score);
}

// Floats screen and never decide. No score exceeds the sum over both sides of shrunk^2 / padded, and that
// sum in float32 is within 12 units of 2^-23 of its true value in any rounding mode, with a division good to
// 2.5 units. So a candidate whose float sum times this margin is below a known score cannot win or tie.
SHARED_CONST float kScreenMargin = 1.0f + 1.0f / 262144.0f;

// The root's path is 1. `total` must not be empty.
SHARED_FN NodeState root_state(TreeRules rules, Cell total) {
  NodeState root;
  root.total = total;
  root.path = 1UL;
  root.groups = ~0UL;
  root.value = i64(0);
  root.lower = -kRealHuge;
  root.upper = kRealHuge;
  root.depth = 0u;
  root.padding = 0u;
  rules.path_smooth = i64(0);
  root.value = fit_leaf(rules, root, sums_of(total), rules.lambda_l2).value;
  return root;
}

// `side` is 0 for the left child. `l2` is the one that scored the split.
SHARED_FN NodeState child_state(TreeRules rules, NodeState node, Cell left, i64 l2, FeatureRules feature, u32 side) {
  Cell right = cell_minus(node.total, left);
  NodeState child = node;
  child.total = side == 0u ? left : right;
  child.path = subkey(node.path, u64(side));
  child.groups = node.groups & feature.groups;
  child.depth = node.depth + 1u;
  child.value = fit_leaf(rules, node, sums_of(child.total), l2).value;
  if (feature.monotone != 0) {
    Real sibling = fit_leaf(rules, node, sums_of(side == 0u ? right : left), l2).value;
    Real middle = min(max(real_scale(real_add(child.value, sibling), -1), node.lower), node.upper);
    if ((feature.monotone > 0) == (side == 0u)) {
      child.upper = middle;
    } else {
      child.lower = middle;
    }
  }
  return child;
}

SHARED_FN bool may_split_rows(GrowthRules rules, u32 depth, u32 row_count) {
  return depth < rules.max_depth && row_count / 2u >= rules.min_rows;
}
SHARED_FN bool may_split(GrowthRules rules, NodeState node) {
  return may_split_rows(rules, node.depth, count_of(node.total));
}

// The score of the output that the node has: fit_leaf with both bounds at that value.
SHARED_FN Real own_score(TreeRules rules, NodeState node) {
  node.lower = node.value;
  node.upper = node.value;
  return fit_leaf(rules, node, sums_of(node.total), rules.lambda_l2).score;
}

// The gain of a split in a node whose own score is `own`, or 0 if the node must stay a leaf.
SHARED_FN Real gain_over(Real own, Real score, Real min_gain) {
  Real gain = real_add(score, -own);
  // Scores carry rounding errors near 2^-30 of their size; a gain that small is one of them.
  return gain > max(min_gain, real_scale(max(own, -own), -27)) ? gain : i64(0);
}

SHARED_FN Real split_gain(TreeRules rules, NodeState node, Real score) {
  return score == kNoScore ? i64(0) : gain_over(own_score(rules, node), score, rules.min_gain);
}

// Growth always splits the waiting node with the greatest priority; of equals, the one with the lower path.
SHARED_FN u64 split_priority(GrowthRules rules, NodeState node, Real gain) {
  return u64(gain) | (rules.depthwise != 0u ? u64(65535u - node.depth) << 48 : 0UL);
}

SHARED_FN bool comes_first(u64 priority, u64 path, u64 other_priority, u64 other_path) {
  bool is_higher = priority > other_priority;
  bool is_earlier = path < other_path;
  return priority != other_priority ? is_higher : is_earlier;
}

SHARED_END

#endif
