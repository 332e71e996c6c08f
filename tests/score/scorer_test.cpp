// The CPU scorer's scores, metrics, percentiles and samples against plain versions of each.
#include <catch2/catch.hpp>

#include <bit>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/vectors.h"
#include "tests/score/cases.h"

namespace trainer::test {
namespace {

bool in_bag(GradientPair pair) { return pair.hessian != kOutOfBag; }
double size_of(u32 stored) { return std::abs(std::bit_cast<float>(stored)); }

void check_metrics(const ScoreCase& input) {
  const ScoreProblem problem(input);
  const ScoredRound last = play_on_cpu(problem).back();
  const Dataset& data = problem.sets.back();
  const std::vector<double> scores = raw_scores(problem.plan, last.scores.back());
  const ScoredRows rows{.transform = problem.plan.objective->transform,
                        .sigmoid_slope = problem.plan.sigmoid_slope,
                        .scores_per_row = problem.plan.output_count,
                        .scores = scores,
                        .labels = data.labels,
                        .weights = data.weights,
                        .group_starts = data.group_starts,
                        .groups = {},
                        .several_labels = input.label_count > 1,
                        .more_labels = data.more_labels};
  for (std::size_t index = 0; index < problem.plan.metrics.size(); ++index) {
    const Metric& metric = problem.plan.metrics[index];
    CAPTURE(input.params.objective, metric.name, input.weighted);
    // Terms have 31 bits, and weights 24.
    CHECK(last.metrics.back()[index] == Approx(compute_metric(metric, rows)).epsilon(1e-7).margin(1e-7));
  }
}

TEST_CASE("integer_metrics_agree_with_those_in_double_precision") {
  const bool weighted = GENERATE(false, true);
  for (const Objective& objective : objectives()) {
    ScoreCase input{std::string(objective.name)};
    input.weighted = weighted;
    input.params.sigmoid = weighted ? 0.6 : 1;
    check_metrics(input);
  }
}

TEST_CASE("integer_metrics_of_several_labels_agree_too") {
  ScoreCase input(GENERATE("regression", "poisson", "binary"));
  input.label_count = 3;
  input.weighted = true;
  check_metrics(input);
}

TEST_CASE("survivals_integer_metrics_agree_under_every_noise_and_for_scores_far_apart") {
  for (const AftDistribution noise :
       {AftDistribution::kNormal, AftDistribution::kLogistic, AftDistribution::kExtreme}) {
    ScoreCase input("aft");
    input.params.aft_loss_distribution = noise;
    input.params.aft_loss_distribution_scale = 0.7;
    input.leaf_size = 2;
    check_metrics(input);
  }
  ScoreCase input("cox");
  input.row_counts = {300, 5000};
  input.leaf_size = 9;
  check_metrics(input);
}

TEST_CASE("scores_are_the_sum_of_leaf_values_or_in_a_random_forest_their_mean") {
  ScoreCase input("multiclass");
  input.params.boost_from_average = false;
  input.params.boosting = GENERATE(Boosting::kGbdt, Boosting::kForest);
  const ScoreProblem problem(input);
  const std::vector<ScoredRound> rounds = play_on_cpu(problem);
  const i64 divisor = input.params.boosting == Boosting::kForest ? input.round_count : 1;
  for (std::size_t set = 0; set < problem.sets.size(); ++set) {
    i64 worst = 0;
    for (std::size_t index = 0; index < rounds.back().scores[set].size(); ++index) {
      i64 sum = 0;
      for (const ScoredRound& round : rounds)
        sum += round.values[index / problem.sets[set].row_count][round.leaves[set][index]];
      worst = std::max(worst, std::abs(rounds.back().scores[set][index] - sum / divisor));
    }
    CHECK(worst <= divisor - 1);  // a mean is rounded after each round
  }
}

TEST_CASE("a_leaf_takes_the_weighted_percentile_of_its_residuals_in_the_bag") {
  ScoreCase input("quantile");
  input.params.alpha = 0.3;
  input.params.bagging_freq = 1;
  input.params.bagging_fraction = 0.7;
  input.weighted = GENERATE(false, true);
  const ScoreProblem problem(input);
  const Dataset& data = problem.sets.front();
  const std::vector<ScoredRound> rounds = play_on_cpu(problem);
  const std::vector<double> scores = raw_scores(problem.plan, rounds[0].scores.front());
  for (int leaf = 0; leaf < input.params.num_leaves; ++leaf) {
    const double found =
        std::ldexp(static_cast<double>(rounds[1].percentiles.front()[leaf]), problem.plan.score_exponent);
    constexpr double kSlack = 1e-6;  // residuals keep 24 bits
    double below = 0;
    double through = 0;
    double total = 0;
    for (std::size_t row = 0; row < data.row_count; ++row) {
      if (rounds[1].leaves.front()[row] != leaf || !in_bag(rounds[1].gradients[row])) continue;
      const double weight = input.weighted ? data.weights[row] : 1;
      below += data.labels[row] - scores[row] < found - kSlack ? weight : 0;
      through += data.labels[row] - scores[row] <= found + kSlack ? weight : 0;
      total += weight;
    }
    CHECK(below <= input.params.alpha * total);
    CHECK(through >= input.params.alpha * total);
  }
}

TEST_CASE("bagging_keeps_each_classs_fraction_and_draws_again_after_bagging_freq_rounds") {
  ScoreCase input("binary");
  input.row_counts = {20000};
  input.params.metric = {"none"};
  input.params.bagging_freq = 2;
  input.params.pos_bagging_fraction = 0.8;
  input.params.neg_bagging_fraction = 0.25;
  const ScoreProblem problem(input);
  const std::vector<ScoredRound> rounds = play_on_cpu(problem);
  std::array<double, 2> kept{};
  std::array<double, 2> all{};
  std::array<int, 2> changed{};
  for (std::size_t row = 0; row < input.row_counts.front(); ++row) {
    const auto label = static_cast<std::size_t>(problem.sets.front().labels[row]);
    all.at(label) += 1;
    kept.at(label) += in_bag(rounds[0].gradients[row]) ? 1 : 0;
    for (const std::size_t round : {0, 1}) {
      changed.at(round) += in_bag(rounds[round].gradients[row]) != in_bag(rounds[round + 1].gradients[row]) ? 1 : 0;
    }
  }
  // Over three standard errors.
  CHECK(kept[0] / all[0] == Approx(0.25).margin(0.02));
  CHECK(kept[1] / all[1] == Approx(0.8).margin(0.02));
  CHECK(changed[0] == 0);
  CHECK(changed[1] > 5000);
}

TEST_CASE("goss_keeps_the_largest_gradients_and_amplifies_a_sample_of_the_rest") {
  ScoreCase input("regression");
  input.row_counts = {20000};
  input.params.metric = {"none"};
  input.params.learning_rate = 1;
  const std::vector<ScoredRound> whole = play_on_cpu(ScoreProblem(input));
  input.params.data_sample_strategy = SampleStrategy::kGoss;
  const std::vector<ScoredRound> sampled = play_on_cpu(ScoreProblem(input));
  CHECK(first_difference({whole[0]}, {sampled[0]}).empty());

  std::vector<std::pair<double, GradientPair>> rows;
  double largest = 0;
  for (std::size_t row = 0; row < input.row_counts.front(); ++row) {
    rows.emplace_back(size_of(whole[1].gradients[row].gradient), sampled[1].gradients[row]);
    largest = std::max(largest, size_of(rows.back().second.gradient));
  }
  CHECK(size_of(sampled[1].gradients.back().gradient) == largest);
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.first; });
  const auto scaled_by = [](double factor) {
    return [=](const auto& row) {
      return in_bag(row.second) && size_of(row.second.gradient) == Approx(factor * row.first);
    };
  };
  CHECK(std::count_if(rows.begin(), rows.begin() + 4000, scaled_by(1)) == 4000);
  const auto amplified = std::count_if(rows.begin() + 4001, rows.end(), scaled_by(8));
  CHECK(amplified ==
        std::count_if(rows.begin() + 4001, rows.end(), [](const auto& row) { return in_bag(row.second); }));
  CHECK(std::abs(amplified - 2000) < 130);  // three standard errors
}

TEST_CASE("results_depend_on_neither_threads_nor_vector_width") {
  for (const Objective& objective : objectives()) {
    CAPTURE(objective.name);
    ScoreCase input{std::string(objective.name)};
    input.row_counts = {17000};
    input.round_count = 2;
    input.weighted = true;
    input.params.data_sample_strategy = SampleStrategy::kGoss;
    input.params.learning_rate = 1;
    std::vector<ScoredRound> first;
    for (const int threads : {1, 2, 4}) {
      set_thread_count(threads);
      limit_vector_bytes(std::size_t{16} * threads);
      const std::vector<ScoredRound> rounds = play_on_cpu(ScoreProblem(input));
      if (first.empty()) first = rounds;
      CHECK_THAT(first_difference(first, rounds), Catch::Equals(""));
    }
  }
}

}  // namespace
}  // namespace trainer::test
