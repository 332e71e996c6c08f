#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/vectors.h"
#include "engine/predict/cpu/explainer.h"
#include "engine/predict/evaluator.h"
#include "tests/model/evaluator_checks.h"

namespace trainer {
namespace {

constexpr std::size_t kWidestVectorBytes = 64;

// The tree's mean output when only the features in the bit set `known` are taken from the row.
double mean_given(const Tree& tree, i32 place, std::span<const double> row, u32 known) {  // NOLINT(misc-no-recursion)
  if (place < 0) return tree.leaves[~place].value;
  const Node& node = tree.nodes[place];
  if (((known >> node.feature) & 1U) != 0) {
    return mean_given(tree, node.goes_left(row[node.feature]) ? node.left : node.right, row, known);
  }
  const u64 left_rows = node.left < 0 ? tree.leaves[~node.left].row_count : tree.nodes[node.left].row_count;
  const double share = node.row_count == 0 ? 0.5 : static_cast<double>(left_rows) / static_cast<double>(node.row_count);
  return share * mean_given(tree, node.left, row, known) + (1 - share) * mean_given(tree, node.right, row, known);
}

// Shapley's definition, over every subset of the features.
std::vector<double> shapley_values(const Model& model, std::span<const double> row) {
  const auto count = static_cast<int>(row.size());
  std::vector<double> values(contribution_count(model));
  for (std::size_t number = 0; number < model.trees.size(); ++number) {
    const Tree& tree = model.trees[number];
    double* output = &values[number % model.output_count * (count + 1)];
    for (u32 known = 0; known < 1U << count; ++known) {
      const double mean = mean_given(tree, tree.root(), row, known) / model.divisor();
      if (known == 0) output[count] += mean;
      for (int feature = 0; feature < count; ++feature) {
        const bool has_feature = ((known >> feature) & 1U) != 0;
        const int others = std::popcount(known) - (has_feature ? 1 : 0);
        const double weight = std::tgamma(others + 1) * std::tgamma(count - others) / std::tgamma(count + 1);
        output[feature] += (has_feature ? weight : -weight) * mean;
      }
    }
  }
  for (u32 place = 0; place < model.output_count; ++place) {
    values[place * (count + 1) + count] += model.base_scores[place];
  }
  return values;
}

TEST_CASE("a_split_sends_its_threshold_left_and_missing_values_as_told") {
  Node node;
  node.threshold = 2;
  CHECK(node.goes_left(2));
  CHECK_FALSE(node.goes_left(std::nextafter(2, 3)));
  CHECK_FALSE(node.goes_left(std::nan("")));
  CHECK(node.goes_left(0));
  node.zero_is_missing = true;
  CHECK_FALSE(node.goes_left(1e-36));
  node.add_category(33);
  CHECK(node.goes_left(33));
  CHECK_FALSE(node.goes_left(1));
  CHECK_FALSE(node.goes_left(65));
}

TEST_CASE("the_predictor_equals_the_plain_walk_at_every_vector_width") {
  limit_vector_bytes(GENERATE(16, 32, kWidestVectorBytes));
  const ModelShape shape =
      GENERATE(ModelShape{.round_count = 0}, ModelShape{.leaf_count = 1}, ModelShape{.leaf_count = 2},
               ModelShape{.class_count = 3, .round_count = 9}, ModelShape{.feature_count = 1, .leaf_count = 256},
               ModelShape{.leaf_count = 257}, ModelShape{.feature_count = 30, .leaf_count = 300, .chains = true});
  Model model = random_model(shape);
  model.average = shape.class_count > 1;
  const auto evaluator = make_cpu_evaluator(model);
  for (const std::size_t row_count : {0, 1, 511, 513}) {
    CAPTURE(vector_bytes(), shape.leaf_count, row_count);
    check_against_plain_walk(model, *evaluator, row_count);
  }
}

TEST_CASE("leaf_numbers_may_take_three_bytes") {
  const Model model = random_model({.feature_count = 2, .round_count = 1, .leaf_count = 80000});
  check_against_plain_walk(model, *make_cpu_evaluator(model), 2000);
}

TEST_CASE("a_feature_may_have_more_thresholds_than_sixteen_bits_count") {
  constexpr u32 kCount = 70000;
  Model model = random_model({.feature_count = 1, .round_count = 0});
  model.schema.features.front().categories.clear();
  for (u32 number = 0; number < kCount; ++number) {
    Tree& stump = model.trees.emplace_back(Tree{std::vector<Node>(1), {{.value = 0}, {.value = 1}}});
    stump.nodes.front().left = ~0;
    stump.nodes.front().right = ~1;
    stump.nodes.front().threshold = number;
  }
  const std::vector<double> values = {-1, 0.5, 16384, 65536.5, std::numeric_limits<double>::infinity(), std::nan("")};
  std::vector<double> scores(values.size());
  model.base_scores = {0};
  make_cpu_evaluator(model)->raw_scores({values, values.size()}, scores);
  CHECK(scores == std::vector<double>{0, 1, 16384, 65537, kCount, kCount});
}

TEST_CASE("contributions_are_the_shapley_values") {
  const ModelShape shape = GENERATE(ModelShape{.leaf_count = 1}, ModelShape{.class_count = 2, .round_count = 2},
                                    ModelShape{.feature_count = 7, .round_count = 2, .leaf_count = 60, .chains = true});
  Model model = random_model(shape);
  model.average = shape.class_count > 1;
  const std::vector<double> values = random_rows(model, 70);
  const FeatureRows rows{values, 70};
  const std::vector<double> found = explain(model, *make_cpu_evaluator(model), rows);
  for (std::size_t row = 0; row < rows.count; row += 3) {
    const std::vector<double> expected = shapley_values(model, rows.slice(row, row + 1).values);
    // Both sides round some thousands of terms, each below 1.
    CHECK(largest_difference(expected, std::span(found).subspan(row * expected.size())) < 1e-12);
  }
}

TEST_CASE("contributions_of_deep_trees_sum_to_the_score_with_equal_digits_at_every_vector_width") {
  const Model model = random_model({.feature_count = 90, .round_count = 2, .leaf_count = 120, .chains = true});
  const std::vector<double> values = random_rows(model, 600);
  const FeatureRows rows{values, 600};
  const auto evaluator = make_cpu_evaluator(model);
  const std::vector<double> found = explain(model, *evaluator, rows);
  std::vector<double> scores(rows.count);
  evaluator->raw_scores(rows, scores);
  std::vector<double> sums;
  for (const double* row = found.data(); sums.size() < rows.count; row += contribution_count(model)) {
    sums.push_back(std::accumulate(row, row + contribution_count(model), 0.0));
  }
  CHECK(largest_difference(sums, scores) < 1e-12);
  for (const std::size_t bytes : {std::size_t{16}, std::size_t{32}, kWidestVectorBytes}) {
    limit_vector_bytes(bytes);
    CHECK((explain(model, *evaluator, rows) == found));
  }
}

TEST_CASE("exp_is_within_two_units_in_the_last_place") {
  long double worst = 0;
  for (int step = -70000; step <= 70000; ++step) {
    const double x = step * 0.01001;
    worst = std::max(worst, std::abs(portable_exp(x) / std::exp(static_cast<long double>(x)) - 1));
  }
  CHECK(worst <= std::numeric_limits<double>::epsilon());
  CHECK(portable_exp(0) == 1);
  CHECK(portable_exp(-1e300) == 0);
  CHECK(std::isinf(portable_exp(710)));
}

TEST_CASE("transforms_hold_at_ordinary_and_extreme_scores") {
  const auto transformed = [](Transform transform, std::vector<double> scores) {
    apply_transform(transform, 2, scores);
    return scores;
  };
  CHECK(transformed(Transform::kSigmoid, {-1e9, 0, 1e9}) == std::vector<double>{0, 0.5, 1});
  CHECK(transformed(Transform::kSoftmax, {5000, 5000, -5000}) == std::vector<double>{0.5, 0.5, 0});
  CHECK(transformed(Transform::kSignedSquare, {-3}) == std::vector<double>{-9});
  for (const double raw : {-30.0, -0.5, 0.0, 4.0}) {
    CHECK(transformed(Transform::kSigmoid, {raw})[0] == Approx(1 / (1 + std::exp(-2 * raw))).epsilon(1e-15));
    CHECK(transformed(Transform::kSoftplus, {raw})[0] == Approx(std::log1p(std::exp(raw))).epsilon(1e-15));
  }
}

}  // namespace
}  // namespace trainer
