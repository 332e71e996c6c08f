// The host's part of a round, on hand-computed cases. tests/cli trains whole models.
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/read_file.h"
#include "engine/boost/checkpoint.h"
#include "engine/boost/round_weights.h"
#include "shaders/common/score.h"

namespace trainer {
namespace {

using Values = std::vector<double>;

// Feature 0 is numeric and feature 1 has enough categories to be split by subsets.
struct Bench {
  TrainParams params;
  Objective objective;
  ScoringPlan scoring;
  Schema schema;
  Layout layout;

  Bench() {
    scoring.objective = &objective;
    schema.features.resize(2);
    schema.features[0].name = "x";
    schema.features[0].edges = {1.5, 2.5};
    schema.features[0].has_missing_bin = true;
    schema.features[1].name = "kind";
    schema.features[1].kind = FeatureKind::kCategorical;
    layout.features.resize(2, FeatureLayout{});
    layout.features[0].bin_count = 4;
    layout.features[0].missing_bin = 3;
    layout.features[1].bin_count = 9;
    layout.features[1].categorical = 1;
  }

  [[nodiscard]] GrowthPlan growth() const { return plan_growth(params, scoring, schema, 1000); }

  // The root splits on x into leaf 0 and a branch, which splits on `kind` into leaves 1 and 2. They have 10, 20 and 30
  // rows.
  [[nodiscard]] FittedTree fit(const std::vector<LeafSums>& sums, const std::vector<i64>& percentiles = {}) const {
    GrownTree grown{};
    grown.total = make_cell(0, 60, 60);
    grown.branches = {{0, 3, ~0, 1, {}}, {1, 1, ~1, ~2, {6}}};
    grown.facts = {{make_cell(0, 10, 10), real_from(5, 0)}, {make_cell(0, 20, 20), real_from(3, -1)}};
    grown.leaves = sums;
    return LeafFitter(params, scoring, growth(), layout).fit(grown, percentiles);
  }

  [[nodiscard]] Values outputs(const std::vector<LeafSums>& sums, const std::vector<i64>& percentiles = {}) const {
    Values values;
    for (const FittedLeaf& leaf : fit(sums, percentiles).leaves) values.push_back(leaf.output);
    return values;
  }
};

TEST_CASE("leaf_outputs_follow_the_penalties") {
  Bench bench;
  const std::vector<LeafSums> sums = {{-40, 10}, {60, 20}, {-10, 30}};
  CHECK(bench.outputs(sums) == Values{4, -2, 0.25});  // cat_l2 is 10
  bench.params.lambda_l1 = 20;
  bench.params.lambda_l2 = 10;
  CHECK(bench.outputs(sums) == Values{1, -1, 0});
  bench.params.max_delta_step = 0.5;
  CHECK(bench.outputs(sums) == Values{0.5, -0.5, 0});
}

TEST_CASE("penalties_and_outputs_are_in_true_units_whatever_the_exponents") {
  Bench bench;
  bench.params.lambda_l1 = 20;
  bench.params.lambda_l2 = 10;
  bench.params.min_gain_to_split = 3;
  bench.scoring.gradient_exponent = 2;
  bench.scoring.hessian_exponent = 1;
  bench.scoring.score_exponent = -4;
  const std::vector<LeafSums> sums = {{-10, 5}, {15, 10}, {-1, 15}};
  CHECK(bench.outputs(sums) == Values{16, -16, 0});
  CHECK(bench.fit(sums).gains == Values{40, 12});
  CHECK(bench.fit(sums).leaves[0].hessian == 10);
  CHECK(bench.growth().rules.lambda_l1 == real_from(5, 0));
  CHECK(bench.growth().rules.min_gain == real_from(3, -3));
}

TEST_CASE("a_leaf_without_hessian_divides_by_the_minimum_or_one_wide_step") {
  Bench bench;
  const std::vector<LeafSums> sums = {{-400, 0}, {0, 20}, {0, 30}};
  bench.params.min_sum_hessian_in_leaf = 8;
  CHECK(bench.outputs(sums)[0] == 50);
  bench.params.min_sum_hessian_in_leaf = 0;
  CHECK(bench.outputs(sums)[0] == 400);
  bench.objective.task = Task::kBinary;
  CHECK(bench.outputs(sums)[0] == 10);
  bench.params.max_delta_step = 0;
  CHECK(bench.outputs(sums)[0] == 400);
}

TEST_CASE("path_smooth_pulls_each_output_toward_its_parent") {
  Bench bench;
  bench.params.cat_l2 = 0;
  bench.params.path_smooth = 10;
  // Unsmoothed, the root is 1, the branch 0, and the leaves 6, 3 and -2. The branch becomes 1/6.
  const Values outputs = bench.outputs({{-60, 10}, {-60, 20}, {60, 30}});
  CHECK_THAT(outputs, Catch::Approx(Values{3.5, 2 + 1.0 / 18, -1.5 + 1.0 / 24}).epsilon(1e-15));  // a few roundings
}

TEST_CASE("monotone_bounds_hold_even_where_wide_sums_contradict_the_search") {
  Bench bench;
  bench.params.cat_l2 = 0;
  const std::vector<LeafSums> sums = {{40, 10}, {-120, 20}, {120, 30}};  // -4, and 0 made of 6 and -4
  bench.params.monotone_constraints = {{"x", 1}};
  CHECK(bench.outputs(sums) == Values{-4, 6, -2});
  bench.params.monotone_constraints = {{"", -1}, {"", 0}};
  CHECK(bench.outputs(sums) == Values{-2, -2, -4});
}

TEST_CASE("percentiles_replace_the_newton_step") {
  Bench bench;
  bench.scoring.refits_leaves = true;
  bench.scoring.score_exponent = -20;
  CHECK(bench.outputs({{1, 1}, {1, 1}, {1, 1}}, {7, -8, 9}) == Values{7, -8, 9});
}

TEST_CASE("model_trees_have_raw_thresholds_whole_steps_and_counts") {
  const Bench bench;
  FittedTree fitted = bench.fit({{-40, 10}, {60, 20}, {-10, 30}});
  const Tree tree = model_tree({fitted}, 0, 10, -1, bench.schema);
  CHECK(tree.leaves == std::vector<Leaf>{{20, 10, 10}, {-10, 20, 20}, {1.5, 30, 30}});
  CHECK((tree.nodes[0].threshold == 2.5 && tree.nodes[0].missing_left && tree.nodes[0].row_count == 60));
  CHECK(tree.nodes[1].left_categories == std::vector<u32>{6});
  CHECK(leaf_steps(fitted, 1e300) == std::vector<i64>{kScoreLimit, -kScoreLimit, kScoreLimit});
  fitted.branches[0].choice = 4;
  CHECK(std::isinf(model_tree({fitted}, 0, 1, 0, bench.schema).nodes[0].threshold));
}

TEST_CASE("the_growth_plan_takes_no_more_leaves_or_bits_than_it_can_use") {
  Bench bench;
  bench.params.num_leaves = 500;
  CHECK(bench.growth().rules.max_leaves == 50);
  bench.params.max_depth = 3;
  CHECK(bench.growth().rules.max_leaves == 8);
  CHECK(bench.growth().rules.gradient_bits == kNarrowBits);
  bench.params.use_quantized_grad = true;
  CHECK((bench.growth().rules.gradient_bits == 2 && bench.growth().rules.hessian_bits == 3));
  bench.scoring.constant_hessian = true;
  CHECK(bench.growth().rules.hessian_bits == 1);
}

TEST_CASE("dart_shares_the_weight_of_dropped_rounds") {
  TrainParams params;
  params.boosting = Boosting::kDart;
  params.learning_rate = 0.5;
  params.skip_drop = 0;
  params.drop_rate = 1;
  params.uniform_drop = true;
  CHECK(round_weights(params, 2) == Values{0.25, 0.25});
  params.xgboost_dart_mode = true;
  CHECK(round_weights(params, 2) == Values{0.5 / 1.5, 0.5 / 1.5});

  params.drop_rate = 0.2;
  params.max_drop = 0;
  const Values weights(10000, 1);
  CHECK(std::abs(std::ssize(dropped_rounds(params, weights)) - 2000) < 160);  // four standard deviations
  params.max_drop = 50;
  CHECK(dropped_rounds(params, weights).size() <= 50);
  params.skip_drop = 1;
  CHECK(round_weights(params, 3) == Values{0.5, 0.5, 0.5});
}

// The rounds run and the round kept.
std::pair<u32, u32> stop(const Values& values, bool higher_is_better, double min_delta = 0) {
  TrainParams params;
  params.early_stopping_round = 2;
  params.early_stopping_min_delta = min_delta;
  EarlyStopping stopping(params, higher_is_better);
  u32 round = 0;
  while (round < values.size() && !stopping.stopped()) stopping.observe(values[round++]);
  return {round, stopping.best_round()};
}

TEST_CASE("early_stopping_counts_only_strict_improvements") {
  constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
  CHECK(stop({3, 2, 2, 2, 1}, false) == std::pair(4U, 2U));
  CHECK(stop({3, 2, 4, 4}, true) == std::pair(4U, 3U));
  CHECK(stop({9, 8, 7.5, 7, 6.5, 1}, false, 1) == std::pair(5U, 3U));
  CHECK(stop({kUndefined, kUndefined, kUndefined}, true) == std::pair(3U, 3U));
}

Checkpoint small_checkpoint() {
  Checkpoint checkpoint;
  checkpoint.identity.push_back({"num_leaves", "31"});
  checkpoint.state.rounds.push_back({Bench().fit({{-40, 10}, {60, 20}, {-10, 30}})});
  checkpoint.state.history.push_back({"valid", "l2", {0.5}});
  return checkpoint;
}

std::string encode(const Checkpoint& checkpoint) { return encode_checkpoint(checkpoint.identity, checkpoint.state); }

TEST_CASE("the_version_1_checkpoint_fixture_reads_and_writes_back") {
  const std::string bytes = read_file("tests/boost/version1.checkpoint");
  const Checkpoint checkpoint = decode_checkpoint(bytes, "fixture");
  CHECK(checkpoint.identity == small_checkpoint().identity);
  CHECK(checkpoint.state.rounds == small_checkpoint().state.rounds);
  CHECK(checkpoint.state.history.at(0).values == Values{0.5});
  CHECK(encode(checkpoint) == bytes);
}

TEST_CASE("a_cut_or_flipped_checkpoint_is_refused") {
  const std::string bytes = encode(small_checkpoint());
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    CHECK_THROWS_AS(decode_checkpoint(bytes.substr(0, place), "cut"), Error);
    std::string flipped = bytes;
    flipped[place] = static_cast<char>(flipped[place] ^ (1 << place % 8));
    CHECK_THROWS_AS(decode_checkpoint(flipped, "flipped"), Error);
  }
}

TEST_CASE("a_checkpoint_with_a_good_checksum_and_a_bad_tree_is_refused") {
  const Bench bench;
  const auto read_after = [&](const auto& change) {
    Checkpoint checkpoint = small_checkpoint();
    change(checkpoint.state.rounds[0][0]);
    const BoostState state = decode_checkpoint(encode(checkpoint), "forged").state;
    check_state_fits(state, small_checkpoint().state, bench.growth(), bench.layout, "forged", 1);
  };
  CHECK_NOTHROW(read_after([](FittedTree&) {}));
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[1].left = 0; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[1].right = ~7; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[0].feature = 2; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[0].choice = 6; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[1].left_bins.clear(); }), Error);
  CHECK_NOTHROW(read_after([](FittedTree& tree) { tree.branches[1].left_bins = {1 << 8}; }));
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[1].left_bins = {1 << 9}; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.branches[1].left_bins = {1}; }), Error);
  CHECK_THROWS_AS(read_after([](FittedTree& tree) { tree.leaves[2].output = HUGE_VAL; }), Error);
}

}  // namespace
}  // namespace trainer
