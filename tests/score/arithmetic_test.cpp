// The shared integer arithmetic against long double. Each bound is the one that its header states.
#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <random>

#include "engine/objective/metrics/metric_setup.h"
#include "shaders/common/random.h"
#include "shaders/common/split.h"

namespace trainer {
namespace {

using Exact = long double;

Exact exact(Real x) { return std::ldexp(Exact(real_mantissa(x)), real_exponent(x)) * (x < 0 ? -1 : 1); }
Exact exact_stored(u32 stored) { return std::bit_cast<float>(stored); }
Exact fraction(u32 value, int bits) { return std::ldexp(Exact(value), -bits); }
Exact relative(Exact found, Exact expected) { return std::abs(found - expected) / std::abs(expected); }

class Inputs {
 public:
  // Often one of the ends of the range.
  u32 word() {
    const auto bits = static_cast<u32>(engine_());
    const u32 kind = engine_() % 16;
    if (kind > 1) return bits;
    const auto small = static_cast<u32>(u64{bits} >> (engine_() % 33));
    return kind == 0 ? small : ~small;
  }
  i32 between(i32 low, i32 high) { return low + static_cast<i32>(engine_() % static_cast<u32>(high - low + 1)); }
  // In [2^low, 2^(high + 1)).
  Real positive(i32 low, i32 high) { return real_from(word() | kOneQ31, between(low, high) - 31); }
  Real any(i32 low, i32 high) { return between(0, 1) == 0 ? positive(low, high) : -positive(low, high); }
  u32 stored() { return stored_from_real(positive(-40, 40), 0); }

 private:
  std::mt19937_64 engine_{7};
};

// The binary logarithm of the greatest error.
template <typename Error>
double worst(const Error& error) {
  Inputs inputs;
  Exact greatest = 0;
  for (int trial = 0; trial < 50000; ++trial) {
    const Exact found = std::abs(error(inputs));
    if (std::isnan(found)) return INFINITY;
    greatest = std::max(greatest, found);
  }
  return static_cast<double>(std::log2(greatest));
}

TEST_CASE("the shaders' division of mantissas is exact") {
  // Mantissas near both ends and near multiples of 2^16 have the worst inverses.
  const auto mantissa = [](u64 key, u32 index) {
    const u32 bits = draw(key, index);
    const std::array<u32, 5> forms{bits, bits & 0xffff0003U, bits | 0xfffcU, bits & 0x3ffffU, bits | 0xfffc0000U};
    return kSignBit | forms.at(draw_below(key + 1, index, forms.size()));
  };
  u32 wrong = 0;
  for (u32 index = 0; index < 300000; ++index) {
    const u32 b = mantissa(subkey(1, 0), index);
    for (const u32 a : {0U, b, b - 1, mantissa(subkey(1, 1), index)}) {
      wrong += mantissa_quotient_in_steps(a, b) != (u64{a} << 32) / b ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("reals_multiply_divide_and_add_within_their_stated_error") {
  const auto worst_of_two = [](const auto& error) {
    return worst([&](Inputs& inputs) {
      const Real a = inputs.any(-20, 20);
      return error(a, inputs.any(-20, 20));
    });
  };
  CHECK(worst_of_two([](Real a, Real b) { return relative(exact(real_multiply(a, b)), exact(a) * exact(b)); }) < -31);
  CHECK(worst_of_two([](Real a, Real b) { return relative(exact(real_divide(a, b)), exact(a) / exact(b)); }) < -31);
  CHECK(worst_of_two([](Real a, Real b) {
          const Exact sum = exact(a) + exact(b);
          return (exact(real_add(a, b)) - sum) / std::max({std::abs(exact(a)), std::abs(exact(b)), std::abs(sum)});
        }) < -31);
  CHECK(worst_of_two([](Real a, Real b) { return Exact((a < b) != (exact(a) < exact(b))); }) == -INFINITY);
}

TEST_CASE("reals_convert_exactly_and_saturate") {
  CHECK(real_to_fixed(real_from(-12345, -3), 3) == -12345);
  CHECK(real_to_fixed(real_from(-7, -2), 0) == -1);
  CHECK(real_to_fixed(real_from(1, -200), 0) == 0);
  CHECK(real_to_fixed(real_from(3, 200), 0) == i64{1} << 61);
  CHECK(real_add(kRealOne, -kRealOne) == 0);
  CHECK(real_add(0, kRealLn2) == kRealLn2);
  CHECK(real_multiply(0, kRealLn2) == 0);
  CHECK(real_divide(0, kRealLn2) == 0);
}

TEST_CASE("fixed_point_powers_reciprocals_and_logarithms_are_within_their_stated_error") {
  const auto worst_of_word = [](const auto& error) {
    return worst([&](Inputs& inputs) { return error(inputs.word()); });
  };
  CHECK(half_power(0) == kOneQ31);
  CHECK(worst_of_word([](u32 x) { return fraction(half_power(x), 31) - std::exp2(-fraction(x, 32)); }) < -30);
  CHECK(worst_of_word([](u32 x) { return fraction(reciprocal(x | kOneQ31), 31) - 1 / fraction(x | kOneQ31, 31); }) <
        -26);
  CHECK(worst_of_word([](u32 x) { return Exact(reciprocal(x | kOneQ31) >= kOneQ31); }) == -INFINITY);
  CHECK(worst_of_word([](u32 x) {
          const Exact value = fraction(x | 1, 32);
          return fraction(log1p_ratio(x | 1), 31) - std::log1p(value) / value;
        }) < -29);
}

TEST_CASE("exp_log_and_sigmoid_are_within_their_stated_error") {
  CHECK(worst([](Inputs& inputs) {
          const Real x = inputs.any(-40, 9);
          return relative(exact(real_exp(x)), std::exp(exact(x))) / (1 + std::abs(exact(x)));
        }) < -29);
  CHECK(worst([](Inputs& inputs) {
          const Real x = inputs.between(0, 1) == 0 ? inputs.positive(-1000, 1000) : inputs.positive(-1, 0);
          return (exact(real_log(x)) - std::log(exact(x))) / (1 + std::abs(std::log(exact(x))));
        }) < -29);
  CHECK(worst([](Inputs& inputs) {
          const Real x = inputs.positive(-60, 20);
          return relative(exact(real_log1p(x)), std::log1p(exact(x)));
        }) < -28);
  CHECK(worst([](Inputs& inputs) {
          const Real x = inputs.any(-40, 9);
          return relative(exact(real_sigmoid(x)), 1 / (1 + std::exp(-exact(x)))) / (1 + std::abs(exact(x)));
        }) < -28);
}

TEST_CASE("stored_values_are_within_their_stated_error") {
  const auto worst_of_two = [](const auto& error) {
    return worst([&](Inputs& inputs) {
      const u32 a = inputs.stored();
      return error(a, inputs.stored());
    });
  };
  CHECK(worst_of_two([](u32 a, u32 b) {
          return relative(exact_stored(stored_multiply(a | kSignBit, b)), -exact_stored(a) * exact_stored(b));
        }) < -23);
  CHECK(worst_of_two([](u32 a, u32 b) {
          return relative(exact_stored(stored_add(a, b)), exact_stored(a) + exact_stored(b));
        }) < -21);
  CHECK(worst_of_two([](u32 a, u32) { return relative(exact_stored(stored_reciprocal(a)), 1 / exact_stored(a)); }) <
        -21);
}

TEST_CASE("the_log_loss_of_two_classes_is_within_its_stated_error") {
  LossRules rules{};
  rules.slope = kOneQ31;
  rules.halving_rate = real_mantissa(kRealLog2E) / 2;
  CHECK(worst([&](Inputs& inputs) {
          const i64 score = real_to_fixed(inputs.any(-20, 4), 32);
          const Exact expected = std::log1p(std::exp(-std::ldexp(Exact(score), -32)));
          return relative(exact(real_of_loss(binary_logloss(rules, score, true))), expected);
        }) < -23);
  CHECK(real_of_loss(binary_logloss(rules, kScoreLimit, false)) == kLargestLogloss);
}

TEST_CASE("a_total_keeps_small_terms_beside_large_ones") {
  Total total;
  for (const Real term : {real_from(5, 30), real_from(3, -70), real_from(-5, 30)}) total.add(term, kTypicalTermBit);
  MetricSetup metric;
  metric.rules.shift = kTypicalTermBit;
  metric.divisor = 1;
  CHECK(metric.value(total) == 3 * 0x1p-70);
}

// Sums and penalties of every size that the bit budget allows.
struct RandomSplit {
  explicit RandomSplit(Inputs& inputs) : left(cell(inputs)), right(cell(inputs)) {
    rules.lambda_l1 = inputs.between(0, 1) == 0 ? 0 : inputs.word();
    rules.lambda_l2 = inputs.between(0, 1) == 0 ? 0 : inputs.word();
    rules.max_output = inputs.between(0, 1) == 0 ? kRealHuge : inputs.positive(-10, 10);
    rules.min_rows = 1;
    node = root_state(rules, cell_plus(left, right));
  }

  static Cell cell(Inputs& inputs) {
    const i64 gradient = real_to_fixed(inputs.any(0, 44), 0);
    return make_cell(gradient, real_to_fixed(inputs.positive(0, 44), 0), 1);
  }

  // The value and the score.
  [[nodiscard]] std::pair<Exact, Exact> fit(Cell of) const {
    const Sums sums = sums_of(of);
    const Exact pull =
        std::max(Exact(0), std::abs(Exact(sums.gradient)) - std::ldexp(Exact(rules.lambda_l1), -kPenaltyBits));
    const Exact hessian = Exact(sums.hessian) + std::ldexp(Exact(rules.lambda_l2), -kPenaltyBits);
    const Exact size =
        rules.max_output == kRealHuge ? pull / hessian : std::min(pull / hessian, exact(rules.max_output));
    return {sums.gradient > 0 ? -size : size, (2 * pull - hessian * size) * size};
  }

  Cell left;
  Cell right;
  TreeRules rules{};
  NodeState node{};
};

TEST_CASE("leaf_values_are_within_their_stated_error") {
  CHECK(worst([](Inputs& inputs) {
          const RandomSplit split(inputs);
          const Exact found =
              exact(fit_leaf(split.rules, split.node, sums_of(split.left), split.rules.lambda_l2).value);
          const Exact expected = split.fit(split.left).first;
          return expected == 0 ? found : relative(found, expected);
        }) < -29);
}

TEST_CASE("gains_are_within_their_stated_error_of_the_scores_they_come_from") {
  CHECK(worst([](Inputs& inputs) {
          const RandomSplit split(inputs);
          const Real score = split_score(split.rules, split.node, split.left, split.rules.lambda_l2, 0);
          const Exact children = split.fit(split.left).second + split.fit(split.right).second;
          const Exact gain = std::max(Exact(0), children - split.fit(split.node.total).second);
          const Exact found = exact(split_gain(split.rules, split.node, score));
          return children == 0 ? found : (found - gain) / children;
        }) < -26);
}

}  // namespace
}  // namespace trainer
