#include "engine/grow/growth_plan.h"

#include <cmath>
#include <limits>

#include "engine/grow/constraints.h"
#include "engine/objective/numbers.h"

namespace trainer {
namespace {

// Without a cap, rare positives drive leaf values into the thousands.
constexpr double kClassificationCap = 10;

// Saturates, so that no later arithmetic meets an infinity.
double scaled(double value, int exponent) {
  return min(std::ldexp(value, exponent), std::numeric_limits<double>::max());
}

// The defaults that are sums of hessians stand for a number of rows, whatever the unit of labels and weights.
double stored_hessian(const TrainParams& params, double TrainParams::*key, double row_hessian,
                      const ScoringPlan& scoring) {
  return scaled(params.*key * (params.*key == TrainParams().*key ? row_hessian : 1), -scoring.hessian_exponent);
}

Real to_real(double value) { return std::isinf(value) ? kRealHuge : real_of(value); }

u32 share_of(u32 count, double fraction) { return min(count, max(1U, static_cast<u32>(std::round(count * fraction)))); }

// Backends size their memory by max_leaves, so it is cut to what the depth and the rows allow.
void set_shape(const TrainParams& params, GrowthRules& rules) {
  rules.min_rows = max(1, params.min_data_in_leaf);
  rules.max_depth = params.max_depth > 0 ? min<u32>(params.max_depth, kMaxLeaves) : kMaxLeaves;
  const u64 possible = min(u64{1} << min(rules.max_depth, 32U), rules.row_count / rules.min_rows);
  rules.max_leaves = static_cast<u32>(std::clamp<u64>(possible, 2, min<u32>(params.num_leaves, kMaxLeaves)));
  rules.depthwise = params.grow_policy == GrowPolicy::kDepthwise ? 1 : 0;
}

// As in LightGBM, num_grad_quant_bins levels span the hessians, and half as many each sign of the gradients.
void set_precision(const TrainParams& params, const ScoringPlan& scoring, GrowthRules& rules) {
  const auto bits_for = [&](u32 levels) {
    return params.use_quantized_grad ? std::clamp<u32>(top_bit(levels) + 1, 1, kNarrowBits) : kNarrowBits;
  };
  rules.gradient_bits = bits_for(params.num_grad_quant_bins / 2);
  rules.hessian_bits = scoring.constant_hessian ? 1 : bits_for(params.num_grad_quant_bins);
}

// Where labels are classes, grades or events and weights are even, a faint row is one that is fitted already.
void set_faint_shares(const TrainParams& params, const ScoringPlan& scoring, GrowthRules& rules) {
  constexpr u32 kQuarter = 1U << 30;
  const bool whole_labels = scoring.objective->classifies() || scoring.objective->task == Task::kRanking ||
                            scoring.objective->task == Task::kSurvival;
  const bool minds = !params.use_quantized_grad && (scoring.uneven_weights || !whole_labels);
  rules.faint_gradient_share = rules.faint_hessian_share = minds ? kQuarter : kNone;
  // A faint hessian counts as a whole step, so even a few could pass for a leaf's least weight.
  const bool has_least_weight = params.min_sum_hessian_in_leaf > TrainParams().min_sum_hessian_in_leaf;
  if (minds && scoring.uneven_weights && has_least_weight) rules.faint_hessian_share = 0;
}

void set_draws(const TrainParams& params, GrowthRules& rules) {
  rules.rounding_seed = params.seed;
  rules.feature_seed = params.feature_fraction_seed.value_or(params.seed);
  rules.threshold_seed = params.extra_seed.value_or(params.seed);
  rules.features_per_tree = share_of(rules.feature_count, params.feature_fraction);
  rules.features_per_node = share_of(rules.features_per_tree, params.feature_fraction_bynode);
  rules.extra_trees = params.extra_trees ? 1 : 0;
}

void set_penalties(const TrainParams& params, const ScoringPlan& scoring, GrowthRules& rules) {
  const LeafRules leaf = leaf_rules(params, scoring);
  rules.lambda_l1 = to_real(leaf.lambda_l1);
  rules.lambda_l2 = to_real(leaf.lambda_l2);
  rules.cat_l2 = to_real(leaf.cat_l2);
  rules.min_hessian = to_real(leaf.min_hessian);
  // A projection's steps are far longer than any one output's, which the cap is for.
  rules.max_output = scoring.shares_trees ? kRealHuge : to_real(leaf.max_output);
  rules.path_smooth = to_real(leaf.path_smooth);
  rules.min_gain = to_real(scaled(params.min_gain_to_split, scoring.hessian_exponent - 2 * scoring.gradient_exponent));
  rules.cat_smooth = to_real(stored_hessian(params, &TrainParams::cat_smooth, scoring.typical_hessian, scoring));
}

}  // namespace

LeafRules leaf_rules(const TrainParams& params, const ScoringPlan& scoring) {
  const Task task = scoring.objective->task;
  const bool classification = task == Task::kBinary || task == Task::kMulticlass;
  const double cap = params.max_delta_step.value_or(classification ? kClassificationCap : 0);
  return {.lambda_l1 = scaled(params.lambda_l1, -scoring.gradient_exponent),
          .lambda_l2 = scaled(params.lambda_l2 + scoring.prior_hessian, -scoring.hessian_exponent),
          .cat_l2 = stored_hessian(params, &TrainParams::cat_l2, scoring.typical_hessian, scoring),
          .min_hessian = stored_hessian(params, &TrainParams::min_sum_hessian_in_leaf, scoring.light_hessian, scoring),
          .max_output = cap > 0 ? scaled(cap, scoring.hessian_exponent - scoring.gradient_exponent)
                                : std::numeric_limits<double>::infinity(),
          .path_smooth = scaled(params.path_smooth, 0)};
}

GrowthPlan plan_growth(const TrainParams& params, const ScoringPlan& scoring, const Schema& schema, u64 row_count) {
  GrowthRules rules{};
  rules.row_count = row_count;
  rules.feature_count = static_cast<u32>(schema.features.size());
  set_shape(params, rules);
  set_precision(params, scoring, rules);
  set_faint_shares(params, scoring, rules);
  set_draws(params, rules);
  set_penalties(params, scoring, rules);
  rules.max_cat_to_onehot = params.max_cat_to_onehot;
  rules.max_cat_threshold = params.max_cat_threshold;
  rules.min_category_rows = static_cast<u32>(std::clamp<double>(std::ceil(params.cat_smooth), 1, kNone));
  rules.min_group_rows = params.min_data_per_group;
  return {.rules = rules, .features = feature_rules(params, schema), .tree_count = scoring.trees_per_round()};
}

}  // namespace trainer
