#include <bit>
#include <cmath>

#include "tests/grow/cases.h"
#include "tests/grow/random_tables.h"

namespace trainer::test {
namespace {

Real to_real(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return real_from(static_cast<i64>(std::ldexp(fraction, 53)), exponent - 53);
}

u32 to_stored(double value) { return std::abs(value) < 0x1p-120 ? 0 : std::bit_cast<u32>(static_cast<float>(value)); }

u32 random_row_count(Dice& dice, const CaseLimits& limits) {
  const u32 range = limits.max_rows - limits.min_rows;
  if (dice.one_in(2)) return limits.max_rows - dice.between(0, range / 2);
  return limits.min_rows + dice.between(0, range >> dice.below(top_bit(range | 1U) + 2));
}

void number_rows(Dice& dice, Dataset& set) {
  if (dice.one_in(4)) set.first_row = dice.below(1U << 30);
  if (!dice.one_in(4)) return;
  const u64 key = dice.bits();
  std::vector<u32> numbers(set.row_count);
  for (u32 row = 0; row < numbers.size(); ++row) numbers[row] = shuffled(key, row, static_cast<u32>(numbers.size()));
  set.row_numbers = SharedArray(std::move(numbers));
}

// A sum of steps on numeric features, and of unordered effects on the others. Its values are whole numbers.
std::vector<double> random_signal(Dice& dice, const Dataset& set) {
  std::vector<double> signal(set.row_count);
  for (u32 terms = dice.between(0, 8); terms > 0; --terms) {
    const u32 number = dice.below(static_cast<u32>(set.layout->features.size()));
    const FeatureLayout& feature = set.layout->features[number];
    const u32 threshold = dice.below(feature.bin_count);
    const double size = dice.pick({-2.0, -1.0, 1.0, 2.0});
    const u64 key = dice.bits();
    for (std::size_t row = 0; row < set.row_count; ++row) {
      const u32 bin = set.bin(row, number);
      const bool is_low = feature.categorical != 0 ? (draw(key, bin) & 1) != 0 : bin <= threshold;
      signal[row] += is_low ? size : -size;
    }
  }
  return signal;
}

enum class Spread {
  kWhole,      // few distinct values, so that gains tie
  kNoisy,      // the usual case
  kSkewed,     // magnitudes over many powers of two
  kSaturated,  // every magnitude near the largest, so that sums come close to overflow
  kZero,
};

struct Slopes {
  double gradient;
  double hessian;
};

Slopes random_slopes(Dice& dice, Spread spread, double signal, bool unit_hessian) {
  constexpr double kFull = 1 - 0x1p-15;
  if (spread == Spread::kWhole) return {signal, 1};
  if (spread == Spread::kSaturated) return {signal > 1 || dice.one_in(3000) ? kFull : -kFull, kFull};
  if (spread == Spread::kZero) return {0, unit_hessian ? 1.0 : 0.0};
  const double weight = spread == Spread::kSkewed ? std::ldexp(1, 4 - static_cast<int>(dice.below(24))) : 1;
  const double gradient = (signal + 6 * dice.fraction() - 3) * weight;
  if (unit_hessian) return {gradient, 1};
  return {gradient, dice.one_in(50) ? 0 : dice.fraction() * weight};
}

void add_gradients(Dice& dice, GrowCase& result, double scale) {
  using enum Spread;
  const Spread spread = dice.one_in(40) ? kZero : dice.pick({kWhole, kNoisy, kNoisy, kNoisy, kSkewed, kSaturated});
  const bool unit_hessian = dice.one_in(3);
  const u32 bag_percent = dice.one_in(30) ? 0 : dice.pick({100U, 100U, 100U, 80U, 20U});
  GradientPair largest{};
  for (const double signal : random_signal(dice, result.sets.front())) {
    const Slopes slopes = random_slopes(dice, spread, signal, unit_hessian);
    GradientPair pair{to_stored(slopes.gradient * scale), to_stored(slopes.hessian * scale)};
    if (dice.below(100) < bag_percent) {
      largest = {max(largest.gradient, pair.gradient & ~kSignBit), max(largest.hessian, pair.hessian)};
    } else {
      pair.hessian = kOutOfBag;
    }
    result.gradients.push_back(pair);
  }
  result.largest.push_back(largest);
}

void draw_penalties(Dice& dice, GrowthRules& rules, double scale) {
  rules.lambda_l1 = to_real(scale * dice.pick({0.0, 0.0, 0.0, 0.01, 3.3}));
  rules.lambda_l2 = to_real(scale * dice.pick({0.0, 0.0, 1.0, 0.37, 50.0}));
  rules.min_hessian = to_real(scale * dice.pick({0.0, 1e-3, 1e-3, 1.0, 7.5}));
  rules.min_gain = to_real(scale * dice.pick({0.0, 0.0, 0.0, 0.1, 5.0}));
  rules.max_output = dice.one_in(3) ? to_real(dice.pick({0.7, 3.0, 10.0})) : kRealHuge;
  rules.path_smooth = dice.one_in(5) ? to_real(dice.pick({0.5, 20.0})) : 0;
  rules.cat_l2 = to_real(scale * dice.pick({0.0, 1.0, 10.0}));
  rules.cat_smooth = to_real(scale * dice.pick({0.0, 1.0, 10.0}));
}

GrowthRules random_rules(Dice& dice, u32 feature_count, const CaseLimits& limits) {
  GrowthRules rules{};
  rules.rounding_seed = dice.bits();
  rules.feature_seed = dice.bits();
  rules.threshold_seed = dice.bits();
  rules.max_leaves = dice.between(2, limits.max_leaves);
  rules.max_depth = dice.one_in(3) ? dice.between(1, top_bit(limits.max_leaves) + 2) : kMaxLeaves;
  rules.depthwise = dice.one_in(5) ? 1 : 0;
  rules.min_rows = dice.pick({1U, 1U, 2U, 5U, 20U});
  const bool few_bits = dice.one_in(5);
  rules.gradient_bits = few_bits ? dice.between(1, 8) : kNarrowBits;
  rules.hessian_bits = few_bits ? rules.gradient_bits + 1 : kNarrowBits;
  rules.feature_count = feature_count;
  rules.features_per_tree = dice.one_in(4) ? dice.between(1, feature_count) : feature_count;
  rules.features_per_node = dice.one_in(5) ? dice.between(1, rules.features_per_tree) : rules.features_per_tree;
  rules.extra_trees = dice.one_in(7) ? 1 : 0;
  rules.max_cat_to_onehot = dice.pick({1U, 4U, 4U, 12U, 300U});
  rules.max_cat_threshold = dice.pick({1U, 5U, 32U, 32U, 1000U});
  rules.min_category_rows = dice.pick({1U, 1U, 3U, 10U});
  rules.min_group_rows = dice.pick({1U, 1U, 10U, 100U});
  return rules;
}

std::vector<FeatureRules> random_constraints(Dice& dice, const Layout& layout) {
  const bool monotone = dice.one_in(4);
  const bool grouped = dice.one_in(5);
  std::vector<FeatureRules> features;
  for (const FeatureLayout& feature : layout.features) {
    // The groups in use straddle both halves of the word.
    const u64 groups = grouped ? dice.bits() & 0x8000000100000003 : ~u64{0};
    features.push_back({groups, monotone && feature.categorical == 0 ? dice.pick({-1, 0, 1}) : 0, 0});
  }
  return features;
}

}  // namespace

GrowCase random_case(u64 seed, const CaseLimits& limits) {
  Dice dice(seed);
  std::vector<u32> row_counts{random_row_count(dice, limits)};
  for (u32 more = dice.below(3); more > 0; --more) row_counts.push_back(dice.between(1, row_counts[0] / 2 + 10));
  const u32 feature_count = dice.between(1, dice.one_in(4) ? min(4U, limits.max_features) : limits.max_features);

  GrowCase result;
  result.sets = random_sets(dice, feature_count, row_counts);
  number_rows(dice, result.sets.front());
  result.round = dice.below(1000);
  result.plan.tree_count = dice.pick({1U, 1U, 1U, 2U, 5U});
  result.plan.features = random_constraints(dice, *result.sets.front().layout);
  result.plan.rules = random_rules(dice, feature_count, limits);
  result.plan.rules.row_count = row_counts[0];
  const double scale = dice.pick({1.0, 1.0, 1.0, 0x1p-40, 0x1p40});
  draw_penalties(dice, result.plan.rules, scale);
  for (u32 tree = 0; tree < result.plan.tree_count; ++tree) add_gradients(dice, result, scale);
  // At a share of 0, one faint row makes a tree fine.
  const bool may_refine = result.plan.rules.gradient_bits == kNarrowBits;
  result.plan.rules.faint_gradient_share = may_refine ? dice.pick({kNone, 1U << 30, 1U << 30, 0U}) : kNone;
  result.plan.rules.faint_hessian_share = may_refine ? dice.pick({kNone, 1U << 30, 1U << 30, 0U}) : kNone;
  return result;
}

}  // namespace trainer::test
