#include <bit>
#include <random>

#include "shaders/predict/doubles.h"
#include "tests/compute/require_device.h"
#include "tests/model/evaluator_checks.h"

namespace trainer {
namespace {

const compute::Device& device() {
  static const compute::Device kDevice(compute::require_device());
  return kDevice;
}

// Float64 rounds some thousands of terms below 1; float32 does the same with nine digits fewer.
double tolerance() { return device().info().float64 ? 1e-12 : 1e-4; }

double distance_from_cpu(const Model& model, const compute::Device& on, std::size_t row_count) {
  const std::vector<double> values = random_rows(model, row_count);
  const FeatureRows rows{values, row_count};
  return largest_difference(explain(model, *make_cpu_evaluator(model), rows),
                            explain(model, *make_vulkan_evaluator(on, model), rows));
}

TEST_CASE("adding_and_rounding_doubles_with_integers_equals_the_processor") {
  std::mt19937_64 random(1);
  const auto draw = [&](u64 exponent) {
    const u64 fraction = random() >> 12 >> random() % 53 << random() % 53;
    const u64 bits = (random() % 4 == 0 ? ~fraction : fraction) & ((u64{1} << 52) - 1);
    return (random() & kDoubleSign) | std::min<u64>(exponent + random() % 4 * (random() % 24), 2046) << 52 | bits;
  };
  std::size_t wrong = 0;
  for (const u64 exponent : {0, 860, 1120, 2040}) {
    for (int trial = 0; trial < 50000; ++trial) {
      const u64 a = trial % 100 == 0 ? kDoubleInfinity : draw(exponent);
      const u64 b = draw(exponent);
      wrong += add_doubles(a, b) != std::bit_cast<u64>(std::bit_cast<double>(a) + std::bit_cast<double>(b)) ? 1 : 0;
      wrong += round_to_float(a) != std::bit_cast<u64>(double{static_cast<float>(std::bit_cast<double>(a))}) ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("the_device_equals_the_plain_walk") {
  ModelShape shape = GENERATE(ModelShape{.round_count = 0}, ModelShape{.leaf_count = 1},
                              ModelShape{.class_count = 3, .round_count = 9},
                              // Too many columns for shared memory, and too many levels for one submission.
                              ModelShape{.feature_count = 70, .round_count = 40, .leaf_count = 300, .chains = true});
  shape.exact_values = GENERATE(false, true);
  Model model = random_model(shape);
  model.average = shape.class_count > 1;
  const auto evaluator = make_vulkan_evaluator(device(), model);
  for (const std::size_t row_count : {0, 1, 257}) {
    CAPTURE(shape.leaf_count, shape.exact_values, row_count);
    check_against_plain_walk(model, *evaluator, row_count);
  }
}

TEST_CASE("sums_in_floats_have_the_same_digits_everywhere") {
  Model model = random_model({.class_count = 2, .round_count = 9});
  const std::vector<double> row = random_rows(model, 1);
  const std::vector<double> in_doubles = model.raw_scores(row);
  model.imported_from = "xgboost";
  CHECK(model.raw_scores(row) != in_doubles);
  check_against_plain_walk(model, *make_cpu_evaluator(model), 257);
  check_against_plain_walk(model, *make_vulkan_evaluator(device(), model), 257);
}

TEST_CASE("the_device_gives_the_cpus_contributions") {
  const ModelShape shape =
      GENERATE(ModelShape{.leaf_count = 1}, ModelShape{.class_count = 3, .round_count = 2},
               // Several passes over each tree, and several slices in each lane.
               ModelShape{.feature_count = 70, .round_count = 64, .leaf_count = 50, .chains = true});
  Model model = random_model(shape);
  model.average = shape.class_count > 1;
  CAPTURE(shape.leaf_count);
  CHECK(distance_from_cpu(model, device(), shape.chains ? 9 : 257) < tolerance());
}

TEST_CASE("rows_go_through_a_small_memory_in_chunks") {
  const compute::Device small(compute::require_device(), {.memory_limit_bytes = 2 << 20});
  const Model model = random_model({.class_count = 3, .round_count = 9});
  check_against_plain_walk(model, *make_vulkan_evaluator(small, model), 12000);
  CHECK(distance_from_cpu(model, small, 500) < tolerance());
}

TEST_CASE("a_tree_too_deep_to_explain_is_refused") {
  const Model model = random_model({.round_count = 1, .leaf_count = 257, .chains = true});
  CHECK_THROWS_WITH(make_vulkan_evaluator(device(), model)->explain({}, {}), Catch::Contains("use the cpu backend"));
}

}  // namespace
}  // namespace trainer
