// The CPU scorer's gradients against each objective's definition in double precision.
#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/objective/scoring_setup.h"
#include "tests/score/cases.h"

namespace trainer::test {
namespace {

struct Slopes {
  double gradient = 0;
  double hessian = 0;
};

Slopes logistic(double slope, double score, double label) {
  const double chance = 1 / (1 + std::exp(-slope * score));
  return {slope * (chance - label), slope * slope * chance * (1 - chance)};
}

// By differences of the loss.
Slopes aft(const TrainParams& params, double score, double label) {
  const long double scale = params.aft_loss_distribution_scale;
  const auto loss = [&](long double z) {
    if (params.aft_loss_distribution == AftDistribution::kExtreme) return std::exp(z) - (label > 0 ? z : 0);
    if (params.aft_loss_distribution == AftDistribution::kLogistic) {
      return label > 0 ? 2 * std::log1p(std::exp(z)) - z : std::log1p(std::exp(z));
    }
    return label > 0 ? z * z / 2 : -std::log(std::erfc(z / std::sqrt(2.0L)) / 2);
  };
  constexpr long double kStep = 1e-4L;
  const long double z = (std::log(std::abs(label)) - score) / scale;
  const long double first = (loss(z + kStep) - loss(z - kStep)) / (2 * kStep);
  const long double second = (loss(z + kStep) - 2 * loss(z) + loss(z - kStep)) / (kStep * kStep);
  return {static_cast<double>(-first / scale),
          static_cast<double>(std::max(second, std::abs(first) / (1 + std::abs(z))) / scale / scale)};
}

std::vector<Slopes> cox(const Dataset& data, std::span<const double> scores) {
  const auto weight = [&](std::size_t row) { return data.weights.empty() ? 1 : data.weights[row]; };
  std::vector<Slopes> slopes(data.row_count);
  for (std::size_t event = 0; event < data.row_count; ++event) {
    if (data.labels[event] < 0) continue;
    const auto risk = [&](std::size_t row) {
      return std::abs(data.labels[row]) >= data.labels[event] ? std::exp(scores[row]) : 0;
    };
    double at_risk = 0;
    for (std::size_t row = 0; row < data.row_count; ++row) at_risk += weight(row) * risk(row);
    for (std::size_t row = 0; row < data.row_count; ++row) slopes[row].hessian += weight(event) * risk(row) / at_risk;
  }
  for (std::size_t row = 0; row < data.row_count; ++row)
    slopes[row].gradient = slopes[row].hessian - (data.labels[row] < 0 ? 0 : 1);
  return slopes;
}

Slopes pointwise(const TrainParams& params, double score, double label) {
  if (params.objective == "aft") return aft(params, score, label);
  const double error = score - label;
  const double sign = (error > 0 ? 1 : 0) - (error < 0 ? 1 : 0);
  const double damping = params.fair_c / (std::abs(error) + params.fair_c);
  const double power = params.tweedie_variance_power;
  const double falling = label * std::exp((1 - power) * score);
  const double rising = std::exp((2 - power) * score);
  const std::map<std::string, Slopes> slopes = {
      {"regression", {error, 1}},
      {"regression_l1", {sign, 1}},
      {"huber", {std::clamp(error, -params.alpha, params.alpha), std::min(1.0, params.alpha / std::abs(error))}},
      {"fair", {error * damping, damping}},
      {"quantile", {error > 0 ? 1 - params.alpha : sign * params.alpha, 1}},
      {"mape", {sign / std::max(1.0, std::abs(label)), 1}},
      {"poisson", {std::exp(score) - label, std::exp(score + params.poisson_max_delta_step)}},
      {"gamma", {1 - label * std::exp(-score), (1 + label * std::exp(-score)) / 2}},
      {"tweedie", {rising - falling, (power - 1) * falling + (2 - power) * rising}},
      {"binary", logistic(params.sigmoid, score, label)},
      {"cross_entropy", logistic(1, score, label)},
  };
  return slopes.at(params.objective);
}

std::vector<double> softmax(std::span<const double> scores) {
  std::vector<double> chances;
  for (const double score : scores) chances.push_back(std::exp(score));
  const double sum = std::accumulate(chances.begin(), chances.end(), 0.0);
  for (double& chance : chances) chance /= sum;
  return chances;
}

double discount(std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); }

void lambdarank(const TrainParams& params, std::span<const double> scores, std::span<const double> labels,
                std::span<Slopes> out) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t row) { return scores[row]; });
  std::vector<double> best(labels.begin(), labels.end());
  std::ranges::sort(best, std::greater());
  const std::size_t top = std::min<std::size_t>(scores.size(), params.lambdarank_truncation_level);
  double best_dcg = 0;
  for (std::size_t place = 0; place < top; ++place) best_dcg += (std::exp2(best[place]) - 1) * discount(place);

  double total = 0;
  for (std::size_t upper = 0; upper < top; ++upper) {
    for (std::size_t lower = upper + 1; lower < order.size(); ++lower) {
      const auto [worse, better] =
          std::ranges::minmax(order[upper], order[lower], {}, [&](auto row) { return labels[row]; });
      if (labels[worse] == labels[better]) continue;
      const double lead = scores[better] - scores[worse];
      double change =
          (std::exp2(labels[better]) - std::exp2(labels[worse])) * (discount(upper) - discount(lower)) / best_dcg;
      if (params.lambdarank_norm && scores[order.front()] != scores[order.back()]) change /= 0.01 + std::abs(lead);
      const Slopes pull = logistic(params.sigmoid, lead, 1);
      out[better].gradient += change * pull.gradient;
      out[worse].gradient -= change * pull.gradient;
      for (const std::size_t row : {better, worse}) out[row].hessian += change * pull.hessian;
      total -= 2 * change * pull.gradient;
    }
  }
  const double scale = params.lambdarank_norm && total > 0 ? std::log2(1 + total) / total : 1;
  for (Slopes& slopes : out) slopes = {slopes.gradient * scale, slopes.hessian * scale};
}

// The error, plus two terms of the series for the inverse of the softmax's hessian.
void xendcg(std::span<const double> scores, std::span<const double> gains, std::span<Slopes> out) {
  if (scores.size() == 1) return;
  const std::vector<double> chances = softmax(scores);
  const double all_gains = std::accumulate(gains.begin(), gains.end(), 0.0);
  std::vector<double> term(scores.size());
  for (std::size_t row = 0; row < term.size(); ++row) term[row] = chances[row] - gains[row] / all_gains;
  for (int order = 0; order < 3; ++order) {
    for (std::size_t row = 0; row < term.size(); ++row) {
      out[row] = {out[row].gradient + term[row], chances[row] * (1 - chances[row])};
      term[row] /= 1 - chances[row];
    }
    const double sum = std::accumulate(term.begin(), term.end(), 0.0);
    for (std::size_t row = 0; row < term.size(); ++row) term[row] = chances[row] * (sum - term[row]);
  }
}

std::vector<Slopes> ranking_slopes(const ScoreProblem& problem, std::span<const double> scores, u32 round) {
  const Dataset& data = problem.sets.front();
  std::vector<Slopes> slopes(data.row_count);
  std::vector<double> gains;
  for (std::size_t row = 0; row < data.row_count; ++row) {
    gains.push_back(std::exp2(data.labels[row]) -
                    draw(problem.plan.setup->ranking.key(round), data.row_number(row)) * 0x1p-32);
  }
  for (std::size_t next = 1; next < data.group_starts.size(); ++next) {
    const u32 first = data.group_starts[next - 1];
    const auto part = [&](auto& values) { return std::span(values.data() + first, data.group_starts[next] - first); };
    if (problem.input.params.objective == "lambdarank") {
      lambdarank(problem.input.params, part(scores), part(data.labels), part(slopes));
    } else {
      xendcg(part(scores), part(gains), part(slopes));
    }
  }
  return slopes;
}

// [tree][row], from raw scores [row][tree].
std::vector<Slopes> defined_slopes(const ScoreProblem& problem, std::span<const double> scores, u32 round) {
  const TrainParams& params = problem.input.params;
  if (problem.plan.objective->task == Task::kRanking) return ranking_slopes(problem, scores, round);
  if (params.objective == "cox") return cox(problem.sets.front(), scores);
  const u32 trees = problem.plan.output_count;
  std::vector<Slopes> slopes;
  for (u32 tree = 0; tree < trees; ++tree) {
    for (std::size_t row = 0; row < problem.sets.front().row_count; ++row) {
      const double label = problem.sets.front().labels[row];
      const double own = label == tree ? 1 : 0;
      if (params.objective == "multiclass") {
        const double chance = softmax(scores.subspan(row * trees, trees))[tree];
        slopes.push_back({chance - own, chance * (1 - chance) * trees / (trees - 1)});
      } else {
        slopes.push_back(trees == 1 ? pointwise(params, scores[row], label)
                                    : logistic(params.sigmoid, scores[row * trees + tree], own));
      }
    }
  }
  return slopes;
}

double class_weight(const ScoreProblem& problem, std::size_t row) {
  const TrainParams& params = problem.input.params;
  const double label = problem.sets.front().labels[row];
  if (label == 0) return params.class_weight.empty() ? 1 : params.class_weight.front().second;
  return params.scale_pos_weight;
}

// Stored values have 24 bits, and a lambdarank row sums dozens of pulls that are cut to 30.
void check_last_round(const ScoreCase& input) {
  constexpr double kTolerance = 1e-5;
  CAPTURE(input.params.objective, input.weighted);
  const ScoreProblem problem(input);
  const ScoringPlan& plan = problem.plan;
  const Dataset& data = problem.sets.front();
  const std::vector<ScoredRound> rounds = play_on_cpu(problem);
  const std::vector<Slopes> expected =
      defined_slopes(problem, raw_scores(plan, rounds[rounds.size() - 2].scores.front()), input.round_count - 1);
  double worst = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const std::size_t row = index % data.row_count;
    const double weight = (data.weights.empty() ? 1 : data.weights[row]) * class_weight(problem, row);
    const auto note = [&](u32 stored, i32 exponent, double wanted) {
      const double found = std::ldexp(double{std::bit_cast<float>(stored)}, exponent) / weight;
      const double error = std::abs(found - wanted) / (std::abs(wanted) + 0.1);
      if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
    };
    note(rounds.back().gradients[index].gradient, plan.gradient_exponent, expected[index].gradient);
    note(rounds.back().gradients[index].hessian, plan.hessian_exponent, expected[index].hessian);
  }
  CHECK(worst < kTolerance * (input.params.objective == "lambdarank" ? 10 : 1));
}

ScoreCase small_case(const std::string& objective) {
  ScoreCase input(objective);
  input.row_counts = {1100};
  input.params.metric = {"none"};
  input.leaf_size = 2;
  return input;
}

TEST_CASE("gradients_follow_each_objectives_definition") {
  for (const Objective& objective : objectives()) check_last_round(small_case(std::string(objective.name)));
}

TEST_CASE("gradients_follow_weights_init_scores_and_parameters") {
  for (const Objective& objective : objectives()) {
    ScoreCase input = small_case(std::string(objective.name));
    input.weighted = true;
    input.init_scores = objective.task != Task::kMulticlass;
    input.params.sigmoid = 2.7;
    input.params.alpha = 0.3;
    input.params.fair_c = 2.5;
    input.params.poisson_max_delta_step = 0.2;
    input.params.tweedie_variance_power = 1.2;
    input.params.lambdarank_truncation_level = 5;
    if (objective.name == "binary") input.params.scale_pos_weight = 4.5;
    if (objective.classifies()) input.params.class_weight = {{"0", 0.3}};
    check_last_round(input);
  }
}

TEST_CASE("aft_follows_each_distribution") {
  ScoreCase input = small_case("aft");
  input.params.aft_loss_distribution =
      GENERATE(AftDistribution::kNormal, AftDistribution::kLogistic, AftDistribution::kExtreme);
  input.params.aft_loss_distribution_scale = 0.7;
  check_last_round(input);
}

TEST_CASE("lambdarank_follows_its_definition_without_normalisation_on_tied_scores_and_in_long_queries") {
  ScoreCase input = small_case("lambdarank");
  SECTION("no normalisation") { input.params.lambdarank_norm = false; }
  SECTION("ties") { input.leaf_size = 0; }
  SECTION("long queries") { input.longest_query = 900; }
  check_last_round(input);
}

}  // namespace
}  // namespace trainer::test
