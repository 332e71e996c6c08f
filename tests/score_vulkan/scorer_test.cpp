// The Vulkan scorer against the CPU's, bit for bit.
#include "engine/backend/vulkan/score/scorer.h"

#include <catch2/catch.hpp>
#include <cstdlib>

#include "tests/compute/require_device.h"
#include "tests/score/cases.h"

namespace trainer::test {
namespace {

// Its blocks have at most 4,096 of the cases' rows.
const compute::Device& device() {
  static const compute::Device opened = [] {
    setenv("TRAINER_MAX_ALLOCATION", "1048576", 1);
    return compute::Device(compute::require_device());
  }();
  return opened;
}

void check_twins(const ScoreCase& input, std::size_t least_blocks = 1) {
  CAPTURE(input.params.objective);
  const ScoreProblem problem(input);
  vulkan::Rows rows(device());
  rows.load(problem.sets);
  const auto scorer = vulkan::make_scorer(rows, problem.plan);
  CHECK(rows.sets.front().blocks.size() >= least_blocks);
  const auto note_leaves = [&](std::size_t set, const std::vector<u16>& leaves) {
    for (const vulkan::DeviceRows& block : rows.sets[set].blocks) {
      for (std::size_t tree = 0; tree < problem.plan.output_count; ++tree) {
        block.leaves.slice(tree * block.row_count, block.row_count)
            .write(std::span(leaves).subspan(tree * problem.sets[set].row_count + block.first, block.row_count));
      }
    }
  };
  CHECK_THAT(first_difference(play_on_cpu(problem), play(problem, *scorer, note_leaves)), Catch::Equals(""));
}

ScoreCase in_blocks(const std::string& objective) {
  ScoreCase input(objective);
  input.row_counts = {8300, 4200};
  input.weighted = true;
  return input;
}

TEST_CASE("every_objective_and_metric_matches_the_cpu") {
  for (const Objective& objective : objectives()) check_twins(ScoreCase(std::string(objective.name)));
}

TEST_CASE("weights_and_init_scores_match_the_cpu_over_several_blocks") {
  for (const Objective& objective : objectives()) {
    ScoreCase input = in_blocks(std::string(objective.name));
    input.init_scores = objective.task != Task::kMulticlass;
    input.params.sigmoid = 0.7;
    input.params.is_unbalance = true;
    input.round_count = 2;
    check_twins(input, 3);
  }
}

TEST_CASE("ties_that_span_blocks_match_the_cpu") { check_twins(in_blocks("binary"), 3); }

TEST_CASE("saturated_scores_match_the_cpu") {
  for (const Objective& objective : objectives()) {
    ScoreCase input{std::string(objective.name)};
    input.row_counts = {300};
    input.params.num_leaves = 100;
    for (const double size : {40.0, 1e9}) {
      input.leaf_size = size;
      check_twins(input);
    }
  }
}

TEST_CASE("sets_of_sizes_either_side_of_a_workgroup_match_the_cpu") {
  for (const char* objective : {"binary", "multiclass", "lambdarank"}) {
    ScoreCase input(objective);
    input.row_counts = {1025, 0, 1, 255, 256, 257, 1023, 1024, 2048, 2049};
    input.round_count = 2;
    check_twins(input);
  }
}

TEST_CASE("bagging_matches_the_cpu") {
  for (const char* objective : {"quantile", "binary", "multiclass", "lambdarank", "rank_xendcg"}) {
    ScoreCase input = in_blocks(objective);
    input.params.metric = {"none"};
    input.params.bagging_freq = 2;
    input.params.bagging_fraction = 0.6;
    input.params.neg_bagging_fraction = 0.1;
    check_twins(input, 3);
  }
}

TEST_CASE("goss_matches_the_cpu") {
  for (const char* objective : {"regression_l1", "binary", "multiclass", "lambdarank"}) {
    ScoreCase input = in_blocks(objective);
    input.params.metric = {"none"};
    input.params.data_sample_strategy = SampleStrategy::kGoss;
    input.params.learning_rate = 1;
    check_twins(input, 3);
  }
}

TEST_CASE("random_forest_mode_matches_the_cpu") {
  for (const char* objective : {"mape", "multiclass", "lambdarank"}) {
    ScoreCase input(objective);
    input.params.boosting = Boosting::kForest;
    check_twins(input);
  }
}

TEST_CASE("linear_leaves_match_the_cpu") {
  for (const auto& [objective, leaves] : {std::pair{"regression", 3}, {"multiclass", 20}, {"binary", 400}}) {
    ScoreCase input = in_blocks(objective);
    input.params.metric = {"none"};
    input.params.linear_tree = true;
    input.params.num_leaves = leaves;
    input.params.bagging_freq = 1;
    input.params.bagging_fraction = 0.8;
    check_twins(input, 3);
  }
}

TEST_CASE("several_labels_and_shared_trees_match_the_cpu") {
  const double fraction = GENERATE(0.8, 1.0);
  for (const char* objective : {"regression", "binary", "multiclass"}) {
    ScoreCase input = in_blocks(objective);
    input.label_count = input.params.objective == "multiclass" ? 1 : 3;
    input.class_count = 21;
    input.params.bagging_freq = 1;
    input.params.bagging_fraction = fraction;
    input.params.multi_strategy = MultiStrategy::kSharedTree;
    input.round_count = 2;
    check_twins(input, 3);
  }
}

TEST_CASE("aft_matches_the_cpu_under_every_noise") {
  ScoreCase input("aft");
  input.params.aft_loss_distribution = GENERATE(AftDistribution::kLogistic, AftDistribution::kExtreme);
  check_twins(input);
}

TEST_CASE("percentiles_of_many_leaves_match_the_cpu") {
  ScoreCase input = in_blocks("quantile");
  input.params.num_leaves = 3000;
  check_twins(input, 3);
}

TEST_CASE("more_classes_than_a_byte_holds_match_the_cpu") {
  for (const char* objective : {"multiclass", "multiclassova"}) {
    ScoreCase input(objective);
    input.class_count = 260;
    input.row_counts = {600};
    input.round_count = 2;
    check_twins(input, 2);
  }
}

TEST_CASE("long_queries_match_the_cpu") {
  ScoreCase input("lambdarank");
  input.row_counts = {6000};
  input.round_count = 2;
  input.params.lambdarank_truncation_level = 150;
  input.params.lambdarank_norm = GENERATE(true, false);
  input.longest_query = input.params.lambdarank_norm ? 4000 : 700;
  check_twins(input);
}

}  // namespace
}  // namespace trainer::test
