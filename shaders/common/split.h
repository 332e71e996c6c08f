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
  if (a.score != b.score) return a.score > b.score;
  return a.feature != b.feature ? a.feature < b.feature : a.choice < b.choice;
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

// The best output for `sums` inside `parent`, after the cap, the smoothing and the bounds.
SHARED_FN Fit fit_leaf(TreeRules rules, NodeState parent, Sums sums, i64 l2) {
  Real pull = real_from_parts(sums.gradient > 0, u64(shrunk_gradient(rules, sums)), -kPenaltyBits);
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

SHARED_FN bool is_large_enough(TreeRules rules, Sums sums) {
  return sums.count >= i64(u64(rules.min_rows)) && sums.hessian >= rules.min_hessian;
}

// kNoScore if a side is too small or the outputs run against `monotone`.
SHARED_FN Real split_score(TreeRules rules, NodeState node, Cell left, i64 l2, i32 monotone) {
  Sums left_sums = sums_of(left);
  Sums right_sums = sums_of(cell_minus(node.total, left));
  if (!is_large_enough(rules, left_sums) || !is_large_enough(rules, right_sums)) return kNoScore;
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

SHARED_FN bool may_split(GrowthRules rules, NodeState node) {
  return node.depth < rules.max_depth && count_of(node.total) / 2u >= rules.min_rows;
}

// The gain of the node's best split, or 0 if it must stay a leaf.
SHARED_FN Real split_gain(TreeRules rules, NodeState node, Real score) {
  if (score == kNoScore) return i64(0);
  // The node's own score is that of the output it has: fit_leaf with both bounds at that value.
  node.lower = node.value;
  node.upper = node.value;
  Real own = fit_leaf(rules, node, sums_of(node.total), rules.lambda_l2).score;
  Real gain = real_add(score, -own);
  // Scores carry rounding errors near 2^-30 of their size; a gain that small is one of them.
  return gain > max(rules.min_gain, real_scale(max(own, -own), -27)) ? gain : i64(0);
}

// Growth always splits the waiting node with the greatest priority; of equals, the one with the lower path.
SHARED_FN u64 split_priority(GrowthRules rules, NodeState node, Real gain) {
  return u64(gain) | (rules.depthwise != 0u ? u64(65535u - node.depth) << 48 : 0UL);
}

SHARED_FN bool comes_first(u64 priority, u64 path, u64 other_priority, u64 other_path) {
  return priority != other_priority ? priority > other_priority : path < other_path;
}

SHARED_END

#endif
