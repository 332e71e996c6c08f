// Each metric's terms, as Reals. A loss has one term for each row. A metric of order has one for each run of rows
// with equal scores, so ties count as the mean over their orders.
#ifndef SHADERS_COMMON_LOSSES_H
#define SHADERS_COMMON_LOSSES_H

#include "shaders/common/elementary.h"

SHARED_BEGIN

SHARED_CONST u32 kMetricL2 = 0u;
SHARED_CONST u32 kMetricRmse = 1u;
SHARED_CONST u32 kMetricR2 = 2u;
SHARED_CONST u32 kMetricL1 = 3u;
SHARED_CONST u32 kMetricQuantile = 4u;
SHARED_CONST u32 kMetricHuber = 5u;
SHARED_CONST u32 kMetricFair = 6u;
SHARED_CONST u32 kMetricMape = 7u;
// From here on, predictions must be positive.
SHARED_CONST u32 kMetricPoisson = 8u;
SHARED_CONST u32 kMetricPoissonDeviance = 9u;
SHARED_CONST u32 kMetricGamma = 10u;
SHARED_CONST u32 kMetricGammaDeviance = 11u;
SHARED_CONST u32 kMetricTweedie = 12u;
// From here on, probabilities.
SHARED_CONST u32 kMetricLogloss = 13u;
SHARED_CONST u32 kMetricBinaryError = 14u;
// From here on, a score for each class.
SHARED_CONST u32 kMetricMultiLogloss = 15u;
SHARED_CONST u32 kMetricMultiError = 16u;
// From here on, metrics of order; the last two within queries.
SHARED_CONST u32 kMetricAuc = 17u;
SHARED_CONST u32 kMetricAveragePrecision = 18u;
SHARED_CONST u32 kMetricNdcg = 19u;
SHARED_CONST u32 kMetricMap = 20u;
// From here on, those of survival_losses.h.
SHARED_CONST u32 kMetricCox = 21u;
SHARED_CONST u32 kMetricAft = 22u;

// The numbers of Transform.
SHARED_CONST u32 kLinkIdentity = 0u;
SHARED_CONST u32 kLinkSigmoid = 1u;
SHARED_CONST u32 kLinkSoftmax = 2u;
SHARED_CONST u32 kLinkExp = 3u;

// What the i64 of a label means.
SHARED_CONST u32 kLabelSteps = 0u;  // a score
SHARED_CONST u32 kLabelWhole = 1u;  // a class or a relevance
SHARED_CONST u32 kLabelReal = 2u;
SHARED_CONST u32 kLabelFar = 3u;  // a Real less the centre, in a held-out set whose labels are too large for steps

struct LossRules {
  Real parameter;
  Real centre;  // the raw score of 0 steps
  u32 slope;    // these two as in ObjectiveRules
  u32 halving_rate;
  i32 score_exponent;
  u32 link;
  u32 label_form;
  i32 shift;         // for limb_of
  u32 distribution;  // aft
  u32 padding;
};
SHARED_SIZE(LossRules, 48)

// -log(2^-52): scikit-learn clips probabilities there.
SHARED_CONST u32 kLargestLoglossQ26 = 0x902cb379U;
SHARED_CONST Real kLargestLogloss = (i64(kRealBias - 26) << 32) | i64(kLargestLoglossQ26);
// 1e-10, where LightGBM clips predictions that should be positive.
SHARED_CONST Real kLeastMean = (i64(kRealBias - 65) << 32) | i64(0xdbe6feceU);

SHARED_FN Real loss_of_error(u32 metric, Real parameter, Real error, Real label) {
  Real size = real_abs(error);
  if (metric <= kMetricR2) return real_multiply(size, size);
  if (metric == kMetricL1) return size;
  if (metric == kMetricQuantile) return real_multiply(size, error > 0 ? real_add(kRealOne, -parameter) : parameter);
  if (metric == kMetricHuber) {
    Real inner = min(size, parameter);
    return real_multiply(inner, real_add(size, -real_scale(inner, -1)));
  }
  if (metric == kMetricFair) {
    return real_multiply(parameter,
                         real_add(size, -real_multiply(parameter, real_log1p(real_divide(size, parameter)))));
  }
  return real_divide(size, max(kRealOne, real_abs(label)));
}

SHARED_FN Real power_over_exponent(Real log_base, Real exponent) {
  return real_divide(real_exp(real_multiply(exponent, log_base)), exponent);
}

SHARED_FN Real loss_of_mean(u32 metric, Real parameter, Real mean, Real log_mean, Real label) {
  if (metric == kMetricPoisson) return real_add(mean, -real_multiply(label, log_mean));
  if (metric == kMetricGamma) return real_add(real_divide(label, mean), log_mean);
  if (metric == kMetricTweedie) {
    Real low = real_add(kRealOne, -parameter);
    return real_add(power_over_exponent(log_mean, real_add(low, kRealOne)),
                    -real_multiply(label, power_over_exponent(log_mean, low)));
  }
  Real log_ratio = label == 0 ? label : real_add(real_log(label), -log_mean);
  Real excess = real_add(label, -mean);
  if (metric == kMetricGammaDeviance) return real_scale(real_add(real_divide(excess, mean), -log_ratio), 1);
  return real_scale(real_add(real_multiply(label, log_ratio), -excess), 1);
}

// A distance in scores, in Q26 logits before their slope. Those beyond 64 count as 64.
SHARED_FN u32 logit_distance(u64 steps) { return u32(steps >> 38) != 0u ? 0xffffffffU : u32(steps >> 6); }

// value * 2^exponent.
struct ClassLoss {
  u32 value;
  i32 exponent;
};

// The log loss of one of two classes: the one that the score favours if `right`. Relative error below 2^-23. It is in
// 32-bit arithmetic, so that loops over it vectorise.
SHARED_FN ClassLoss two_class_loss(LossRules rules, u32 distance, bool right) {
  u32 halvings = high_product(distance, rules.halving_rate);  // Q24
  u32 power = half_power(halvings << 8);
  u32 shift = halvings >> 24;
  u32 odds = (min(power, kOneQ31 - 1u) << 1) >> min(shift, 31u);
  u32 of_right = high_product(power, log1p_ratio(odds));  // Q30 * 2^-shift
  u32 logit = min(high_product(distance, rules.slope), kLargestLoglossQ26 / 2u + 1u) << 1;
  u32 of_wrong = min(logit + 1u + (of_right >> min(shift + 4u, 31u)), kLargestLoglossQ26);
  ClassLoss loss;
  loss.value = right ? of_right : of_wrong;
  loss.exponent = right ? -30 - i32(shift) : -26;
  return loss;
}

SHARED_FN Real real_of_loss(ClassLoss loss) { return real_from_parts(false, u64(loss.value), loss.exponent); }

SHARED_FN ClassLoss binary_logloss(LossRules rules, i64 score, bool positive) {
  return two_class_loss(rules, logit_distance(magnitude(score)), (u32(u64(score) >> 63) == 0u) == positive);
}

SHARED_FN Real cross_entropy(LossRules rules, i64 score, Real label) {
  return real_add(real_multiply(label, real_of_loss(binary_logloss(rules, score, true))),
                  real_multiply(real_add(kRealOne, -label), real_of_loss(binary_logloss(rules, score, false))));
}

SHARED_FN Real squared_error(LossRules rules, i64 score, i64 label_steps) {
  Real size = real_from_parts(false, magnitude(score - label_steps), rules.score_exponent);
  return real_multiply(size, size);
}

// For the metrics below kMetricMultiLogloss.
SHARED_FN Real row_loss(u32 metric, LossRules rules, i64 score, i64 stored_label) {
  if (metric == kMetricBinaryError) return (score > 0) == (stored_label > 0) ? i64(0) : kRealOne;
  if (metric == kMetricLogloss) {
    if (rules.label_form == kLabelReal) return cross_entropy(rules, score, stored_label);
    return real_of_loss(binary_logloss(rules, score, stored_label != 0));
  }
  if (metric <= kMetricR2 && rules.label_form == kLabelSteps) return squared_error(rules, score, stored_label);

  Real label = rules.label_form == kLabelWhole ? real_from(stored_label, 0) : stored_label;
  Real raw = real_add(real_from(score, rules.score_exponent), rules.centre);
  Real prediction = raw;
  if (rules.link == kLinkSigmoid)
    prediction = real_sigmoid(real_multiply(real_from(score, -32), real_from(i64(rules.slope), -31)));
  if (rules.link == kLinkExp) prediction = real_exp(raw);
  bool in_steps = rules.label_form == kLabelSteps;
  if (in_steps) label = real_add(real_from(stored_label, rules.score_exponent), rules.centre);
  if (rules.label_form == kLabelFar) label = real_add(stored_label, rules.centre);
  if (metric < kMetricPoisson) {
    Real error = in_steps ? real_from(score - stored_label, rules.score_exponent) : real_add(prediction, -label);
    if (rules.label_form == kLabelFar) error = real_add(real_from(score, rules.score_exponent), -stored_label);
    return loss_of_error(metric, rules.parameter, error, label);
  }
  Real mean = rules.link == kLinkExp ? prediction : max(prediction, kLeastMean);
  Real log_mean = rules.link == kLinkExp ? raw : real_log(mean);
  return loss_of_mean(metric, rules.parameter, mean, log_mean, max(label, i64(0)));
}

// A class's odds against the best class, in Q40.
SHARED_FN i64 class_odds(LossRules rules, i64 score, i64 best) {
  u32 halvings = high_product(logit_distance(u64(best - score)), rules.halving_rate);  // Q24
  return i64((u64(half_power(halvings << 8)) << 9) >> min(halvings >> 24, 63u));
}

// `odds` is the sum of class_odds over the classes. One-against-all models do without it.
SHARED_FN Real multi_logloss(LossRules rules, i64 own_score, i64 best, i64 odds) {
  if (rules.link != kLinkSoftmax) return real_of_loss(binary_logloss(rules, own_score, true));
  Real of_best = real_log1p(real_from(odds - (i64(1) << 40), -40));
  return min(real_add(of_best, real_from(best - own_score, rules.score_exponent)), kLargestLogloss);
}

// What a row brings to a metric of order, in at most 31 bits. AUC and average precision: its weight, as a hit if it
// is positive. NDCG: its gain. MAP: 1 if it is relevant.
struct Mark {
  u32 hit;
  u32 miss;
};

struct MarkSums {
  u64 hits;
  u64 misses;
};
SHARED_SIZE(MarkSums, 16)

// Rows with one score, at the places [begin, end) of their query when it is ordered from the highest score.
struct Tie {
  MarkSums above;  // over the query's places before `begin`
  MarkSums within;
  u32 begin;
  u32 end;
};

// Twice the weight of the pairs that the tie's misses lose.
SHARED_FN Real auc_term(Tie tie) {
  return real_multiply(real_from_parts(false, tie.within.misses, 0),
                       real_from_parts(false, 2UL * tie.above.hits + tie.within.hits, 0));
}

SHARED_FN Real average_precision_term(Tie tie) {
  if (tie.within.hits == 0UL) return i64(0);
  i64 hits = i64(tie.above.hits + tie.within.hits);
  Real precision_here = real_divide(real_from(hits, 0), real_from(hits + i64(tie.above.misses + tie.within.misses), 0));
  return real_multiply(real_from(i64(tie.within.hits), 0), precision_here);
}

// The tie begins above place `at`. `discounts` (Q40) is the sum over its places above `at` of 1 / log2(place + 2)
// for NDCG, or of 1 / (place + 1) for MAP.
SHARED_FN Real query_term(u32 metric, Tie tie, u32 at, i64 discounts) {
  i64 others = i64(tie.end - tie.begin) - 1;
  Real per_place = real_divide(real_from(i64(tie.within.hits), 0), real_from(others + 1, 0));
  Real sum = real_from(discounts, -40);
  if (metric == kMetricNdcg) return real_multiply(per_place, sum);
  // A hit at the tie's place t has, on average, t * (hits - 1) / others of the tie's hits above it.
  sum = real_multiply(sum, real_from(i64(tie.above.hits) + 1, 0));
  if (tie.within.hits > 1UL) {
    Real moments = real_from((i64(min(tie.end, at) - tie.begin) << 40) - i64(tie.begin + 1u) * discounts, -40);
    Real density = real_divide(real_from(i64(tie.within.hits) - 1, 0), real_from(others, 0));
    sum = real_add(sum, real_multiply(density, moments));
  }
  return real_multiply(per_place, sum);
}

SHARED_END

#endif
