// The vector twins of the gradients and losses against the definitions that shaders use, with each instruction set.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "engine/backend/cpu/score/kernels.h"
#include "engine/base/vectors.h"
#include "engine/objective/numbers.h"
#include "shaders/common/objectives/binary.h"
#include "shaders/common/objectives/cox.h"
#include "shaders/common/objectives/multiclass.h"
#include "shaders/common/objectives/regression.h"
#include "shaders/common/projection.h"
#include "shaders/common/random.h"

namespace trainer::test {
namespace {

constexpr u32 kRows = 5003;

const cpu::ScoreKernels& kernels_for(std::size_t bytes) {
  limit_vector_bytes(bytes);
  UNSCOPED_INFO(vector_bytes() << "-byte vectors");
  return cpu::score_kernels();
}

// Below 2^bits, with every length of number, 0 included, equally likely.
u64 any_size(u64 key, u32 index, u32 bits) {
  return (subkey(key, index) >> (64 - bits)) >> draw_below(key, index, bits + 1);
}

u64 word_of(GradientPair pair) { return (u64{pair.gradient} << 32) | pair.hessian; }

template <typename Expected>
void check_pairs(const std::vector<GradientPair>& pairs, const Expected& expected) {
  u32 row = 0;
  while (row + 1 < pairs.size() && word_of(pairs[row]) == word_of(expected(row))) ++row;
  INFO("row " << row);
  CHECK(word_of(pairs[row]) == word_of(expected(row)));
}

std::vector<i64> any_scores(u64 key) {
  std::vector<i64> scores;
  for (u32 row = 0; row < kRows; ++row)
    scores.push_back(static_cast<i64>(any_size(key, row, 52)) * (draw_below(key + 1, row, 2) == 0 ? 1 : -1));
  return scores;
}

TEST_CASE("vector_regression_gradients_and_their_largest_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  ObjectiveRules rules{};
  rules.score_exponent = GENERATE(-32, -150, 90);
  const std::vector<i64> scores = any_scores(10);
  const std::vector<i64> labels = any_scores(12);
  std::vector<GradientPair> pairs(kRows);
  kernels.regression(rules, scores.data(), labels.data(), pairs);
  check_pairs(pairs, [&](u32 row) { return regression_gradient(rules, scores[row], labels[row]); });
  GradientPair largest{};
  for (u32 count = 1; count < 100; ++count) {
    pairs[count - 1].hessian = count % 3 == 0 ? kOutOfBag : count;
    largest = widened(largest, pairs[count - 1]);
    REQUIRE(word_of(kernels.widened_by({}, std::span(pairs).first(count))) == word_of(largest));
  }
}

TEST_CASE("vector_losses_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  LossRules rules{};
  rules.slope = GENERATE(u32{kOneQ31}, 0xffffffffU);
  rules.halving_rate = high_product(rules.slope, 0xb8aa3b29U) / 2;
  const std::vector<i64> scores = any_scores(14);
  std::vector<u8> labels;
  std::vector<i64> best;
  for (u32 row = 0; row < kRows; ++row) {
    labels.push_back(draw_below(16, row, 2));
    best.push_back(scores[row] + static_cast<i64>(any_size(17, row, 44)));
  }
  std::vector<ClassLoss> losses(kRows);
  kernels.binary_losses(rules, scores.data(), labels.data(), losses);
  std::vector<i64> odds(kRows, 0xfffffff0);
  kernels.add_class_odds(rules, scores.data(), best.data(), odds);
  std::vector<Real> reals(kRows);
  kernels.reals_of_losses(losses.data(), reals);
  u32 wrong_losses = 0;
  u32 wrong_odds = 0;
  for (u32 row = 0; row < kRows; ++row) {
    wrong_losses += reals[row] != real_of_loss(binary_logloss(rules, scores[row], labels[row] != 0));
    wrong_odds += odds[row] != 0xfffffff0 + class_odds(rules, scores[row], best[row]);
  }
  CHECK(wrong_losses == 0);
  CHECK(wrong_odds == 0);
}

TEST_CASE("vector_squared_errors_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  LossRules rules{};
  rules.score_exponent = GENERATE(-40, 900);
  const std::vector<i64> scores = any_scores(18);
  std::vector<i64> labels;
  for (u32 row = 0; row < kRows; ++row)
    labels.push_back(scores[row] + (row % 3 - i64{1}) * static_cast<i64>(any_size(19, row, 53)));
  std::vector<Real> losses(kRows);
  kernels.squared_errors(rules, scores.data(), labels.data(), losses);
  u32 wrong = 0;
  for (u32 row = 0; row < kRows; ++row) wrong += losses[row] != squared_error(rules, scores[row], labels[row]);
  CHECK(wrong == 0);
}

TEST_CASE("vector_binary_gradients_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  ObjectiveRules rules{};
  rules.slope = GENERATE(u32{kOneQ31}, 0xffffffffU);
  rules.halving_rate = high_product(rules.slope, 0xb8aa3b29U);
  std::vector<i64> scores;
  std::vector<u8> labels;
  for (u32 row = 0; row < kRows; ++row) {
    const auto size = static_cast<i64>(row < 64 ? u64{row / 2} << 32 : any_size(1, row, 52));
    scores.push_back(row % 2 == 0 ? size : -size);
    labels.push_back(draw_below(2, row, 3));
  }
  std::vector<GradientPair> pairs(kRows);
  kernels.binary(rules, scores.data(), labels.data(), 2, pairs);
  check_pairs(pairs, [&](u32 row) { return binary_gradient(rules, scores[row], labels[row] == 2 ? 1 : 0); });
}

TEST_CASE("vector_softmax_gradients_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  const u32 class_count = GENERATE(2U, 9U);
  ObjectiveRules rules{};
  rules.halving_rate = 0x5c551d95U;
  rules.hessian_factor = 0x3fc00000;
  std::vector<i64> scores;
  std::vector<i64> best(kRows, -kScoreLimit);
  std::vector<u32> classes(kRows);
  for (u32 index = 0; index < class_count * kRows; ++index) {
    scores.push_back(static_cast<i64>(any_size(3, index, 52)) - static_cast<i64>(any_size(4, index, 40)));
    best[index % kRows] = max(best[index % kRows], scores.back());
    classes[index % kRows] = draw_below(5, index, class_count);
  }
  std::vector<GradientPair> pairs(scores.size());
  std::vector<GradientPair> expected(scores.size());
  cpu::SoftmaxRows rows{kRows, class_count, kRows, scores.data(), best.data(), classes.data(), pairs.data()};
  kernels.softmax(rules, rows);
  rows.pairs = expected.data();
  for (u32 row = 0; row < kRows; ++row) cpu::softmax_row(rules, rows, row);
  check_pairs(pairs, [&](u32 index) { return expected[index]; });
}

TEST_CASE("vector_pulls_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  const u32 count = GENERATE(1U, 2U, 17U, 300U);
  const u32 softening = GENERATE(0U, 256U, 60511U, 1U << 30);
  const u32 room = count + cpu::kRankedPadding;
  std::vector<u32> gains;
  std::vector<u32> discounts;
  std::vector<u32> depths;
  for (u32 place = 0; place < room; ++place) {
    gains.push_back(draw_below(6, place, 4) * 0x2aaaaaaaU);
    discounts.push_back(0xffffffffU / (place + 1));
    depths.push_back(static_cast<u32>(any_size(7, place, 31)));
  }
  std::sort(depths.begin(), depths.begin() + count);
  const u32 upper_count = min(count, 30U);
  std::vector<i64> sums(2 * std::size_t{room});  // gradients, then hessians
  std::vector<i64> expected = sums;
  i64 total = 0;
  for (u32 upper = 0; upper < upper_count; ++upper) {
    for (u32 lower = upper + 1; lower < count; ++lower) {
      const Pull pull = pair_pull({gains[upper], discounts[upper], depths[upper]},
                                  {gains[lower], discounts[lower], depths[lower]}, softening);
      expected[upper] += pull.gradient;
      expected[lower] -= pull.gradient;
      for (const u32 place : {upper, lower}) expected[room + place] += pull.hessian;
      total += std::abs(pull.gradient);
    }
  }
  INFO(count << " places, softening " << softening);
  CHECK(kernels.pull_pairs({count, gains.data(), discounts.data(), depths.data(), sums.data(), &sums[room]},
                           upper_count, softening) == total);
  CHECK(sums == expected);
}

TEST_CASE("vector_risks_equal_the_definition_and_are_exponentials") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  const std::vector<i64> scores = any_scores(20);
  std::vector<Real> risks(kRows);
  kernels.relative_risks(scores.data(), risks);
  for (u32 row = 0; row < kRows; ++row) {
    REQUIRE(risks[row] == relative_risk(scores[row]));
    REQUIRE(std::abs(std::log(double_of(risks[row])) - double_of(log_risk(scores[row]))) < 0x1p-24);
  }
}

TEST_CASE("vector_projections_equal_the_definition") {
  const cpu::ScoreKernels& kernels = kernels_for(GENERATE(16, 32, 64));
  constexpr u32 kCount = 150;
  const u32 output_count = GENERATE(2, 600);
  const auto any_stored = [](u64 key, u32 index) {
    return stored_from(static_cast<u32>(any_size(key, index, 24)),
                       static_cast<i32>(draw_below(key + 9, index, 60)) - 55);
  };
  std::vector<u32> factors;
  std::vector<GradientPair> pairs;
  std::vector<i64> expected(std::size_t{2} * kCount);
  for (u32 output = 0; output < output_count; ++output) {
    factors.push_back(with_sign(output % 3 == 0, output % 2 == 0 ? kStoredOne : any_stored(21, output)));
    for (std::size_t row = 0; row < kCount; ++row) {
      const auto index = static_cast<u32>(pairs.size());
      pairs.push_back({with_sign(draw_below(22, index, 2) == 0, any_stored(23, index)),
                       row % 7 == 0 ? kOutOfBag : any_stored(24, index)});
      expected[2 * row] += projected_term(pairs.back().gradient, factors.back());
      expected[2 * row + 1] += hessian_term(pairs.back().hessian);
    }
  }
  std::vector<i64> sums(expected.size());
  kernels.project({kCount, factors, kCount, pairs.data()}, sums.data());
  CHECK(sums == expected);
}

}  // namespace
}  // namespace trainer::test
