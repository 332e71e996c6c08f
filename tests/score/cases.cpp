#include "tests/score/cases.h"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/backend/cpu/scorer.h"
#include "engine/base/error.h"
#include "engine/objective/linear_setup.h"
#include "engine/objective/numbers.h"
#include "engine/objective/scoring_setup.h"
#include "shaders/common/random.h"

namespace trainer::test {
namespace {

class Draws {
 public:
  explicit Draws(u64 seed) : key_(mix64(seed)) {}

  u32 below(u32 count) { return draw_below(key_, next_++, count); }
  double between(double low, double high) { return low + (high - low) * draw(key_, next_++) * 0x1p-32; }

 private:
  u64 key_;
  u32 next_ = 0;
};

std::vector<std::string> metrics_for(const Objective& objective) {
  if (objective.task == Task::kSurvival) return {std::string(objective.metric)};
  if (objective.task == Task::kRanking) return {"ndcg@1", "ndcg@10", "map@3", "map@5000", "l2"};
  if (objective.task == Task::kMulticlass) return {"multi_logloss", "multi_error"};
  if (objective.classifies()) return {"binary_logloss", "binary_error", "auc", "average_precision", "l2"};
  if (objective.task == Task::kBinary) return {"cross_entropy", "l1"};
  if (objective.labels == LabelRange::kPositive) return {"gamma", "gamma_deviance", "poisson_deviance", "rmse"};
  if (objective.labels == LabelRange::kNotNegative) return {"poisson", "poisson_deviance", "tweedie", "mape"};
  return {"l2", "rmse", "r2", "l1", "quantile", "huber", "fair", "mape"};
}

double random_label(LabelRange range, u32 class_count, Draws& draws) {
  switch (range) {
    case LabelRange::kAny:
      return 3 + std::pow(draws.between(-2, 2), 3);
    case LabelRange::kNotNegative:
      return draws.below(3) == 0 ? draws.between(0, 9) : 0;
    case LabelRange::kPositive:
      return std::exp(draws.between(-3, 3));
    case LabelRange::kProbability:
      return std::clamp(draws.between(-0.2, 1.2), 0.0, 1.0);
    case LabelRange::kClass:
      return std::min(draws.below(class_count), draws.below(class_count));
    case LabelRange::kRelevance:
      return std::min(draws.below(5), draws.below(3) * 2);
  }
  return 0;
}

void add_queries(u32 longest, Draws& draws, Dataset& data) {
  std::vector<u32> starts = {0};
  while (starts.back() < data.row_count) {
    const u32 length = 1 + draws.below(draws.below(4) == 0 ? 3 : longest);
    starts.push_back(std::min<u32>(starts.back() + length, data.row_count));
  }
  data.group_starts = SharedArray(std::move(starts));
  std::vector<u32> numbers(data.row_count);
  std::iota(numbers.rbegin(), numbers.rend(), 0);
  data.row_numbers = SharedArray(std::move(numbers));
}

constexpr u32 kValueCount = 14;

// [row][feature], of many sizes and offsets. Feature 0 is constant, and some cells are missing, infinite or wild.
std::vector<double> random_values(std::size_t row_count, Draws& draws) {
  std::vector<double> values(row_count * kValueCount);
  for (std::size_t cell = 0; cell < values.size(); ++cell) {
    const auto feature = static_cast<double>(cell % kValueCount);
    const std::array odd = {std::nan(""), std::nan(""), -HUGE_VAL, 1e30};
    const u32 kind = draws.below(400);
    values[cell] = kind < odd.size() ? odd.at(kind) : feature * (1e4 + std::pow(draws.between(-9, 9), feature));
  }
  return values;
}

// Leaves of random terms and slopes, of which a few saturate.
void play_linear_leaves(const ScoringPlan& plan, Scorer& scorer, Draws& draws, ScoredRound& round) {
  const u32 width = plan.linear->width;
  std::vector<u32> terms;
  std::vector<i64> values;
  for (u32 leaf = 0; leaf < plan.output_count * plan.setup->max_leaves; ++leaf) {
    values.insert(values.end(), {i64{draws.below(1 << 30)}, -i64{draws.below(1 << 30)}});
    const u32 count = draws.below(width + 1);
    for (u32 term = 0; term < width; ++term) {
      terms.push_back(term < count ? (leaf + term) % kValueCount : kNoTerm);
      values.insert(values.end(), {terms.back(), real_of(std::ldexp(draws.between(-1, 1), -45 - 9 * (leaf % 5)))});
    }
  }
  const LinearSums sums = scorer.sum_linear_terms(terms);
  round.sums = sums.products;
  round.sums.insert(round.sums.end(), sums.boxes.begin(), sums.boxes.end());
  scorer.add_linear_values(values);
}

Dataset random_set(const ScoreCase& input, std::size_t row_count, u32 class_count, Draws& draws) {
  const Objective& objective = objective_named(input.params.objective);
  const auto column = [&](const auto& next) {
    std::vector<double> values(row_count);
    std::ranges::generate(values, next);
    return SharedArray(std::move(values));
  };
  Layout layout;
  layout.columns.resize(256);
  Dataset data;
  data.row_count = row_count;
  data.bins = SharedArray(std::vector<u8>(row_count * layout.row_bytes()));
  data.layout = std::make_shared<Layout>(std::move(layout));
  data.labels = column([&] { return random_label(objective.labels, class_count, draws); });
  if (objective.task == Task::kSurvival) {
    // Many times are tied.
    data.labels = column([&] { return (draws.below(3) == 0 ? -0.1 : 0.1) * (1 + draws.below(1 + draws.below(900))); });
  }
  std::vector<double> more_labels(row_count * (input.label_count - 1));
  std::ranges::generate(more_labels, [&] { return random_label(objective.labels, class_count, draws); });
  data.more_labels = SharedArray(std::move(more_labels));
  if (input.params.linear_tree) data.values = SharedArray(random_values(row_count, draws));
  if (input.weighted) data.weights = column([&] { return std::exp(draws.between(-3, 5)); });
  if (input.init_scores) data.init_scores = column([&] { return draws.between(-1, 1); });
  if (objective.task == Task::kRanking) add_queries(input.longest_query, draws, data);
  return data;
}

u64 bits_of(GradientPair pair) { return std::bit_cast<u64>(pair); }
u64 bits_of(i64 value) { return static_cast<u64>(value); }
u64 bits_of(double value) { return std::bit_cast<u64>(value); }

template <typename T>
std::string difference(const std::vector<T>& expected, const std::vector<T>& found) {
  if (expected.size() != found.size()) return fmt::format(" has {} values, not {}", found.size(), expected.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    if constexpr (requires { bits_of(found[index]); }) {
      if (bits_of(expected[index]) == bits_of(found[index])) continue;
      return fmt::format("[{}] is {:#x}, not {:#x}", index, bits_of(found[index]), bits_of(expected[index]));
    } else if (const std::string inner = difference(expected[index], found[index]); !inner.empty()) {
      return fmt::format("[{}]{}", index, inner);
    }
  }
  return {};
}

}  // namespace

ScoreCase::ScoreCase(const std::string& objective) {
  params.objective = objective;
  params.metric = metrics_for(objective_named(objective));
  params.num_leaves = 7;
}

ScoreProblem::ScoreProblem(const ScoreCase& from) : input(from) {
  const Objective& objective = objective_named(input.params.objective);
  std::vector<std::string> classes;
  const u32 class_count = objective.task == Task::kMulticlass ? input.class_count : 2;
  while (objective.classifies() && classes.size() < class_count) classes.push_back(std::to_string(classes.size()));
  Draws draws(input.seed);
  for (const std::size_t row_count : input.row_counts) sets.push_back(random_set(input, row_count, class_count, draws));
  ScoringRequest request;
  request.sets = sets;
  request.classes = classes;
  const std::vector<std::string> more_labels(input.label_count - 1, "more");
  request.more_labels = more_labels;
  plan = plan_scoring(input.params, request);
  if (!input.params.linear_tree) return;
  Schema schema;
  schema.features.resize(kValueCount);
  plan.linear = std::make_shared<LinearSetup>(plan_linear_setup(schema, sets, kMostTerms, Team::alone()));
}

std::vector<ScoredRound> play(const ScoreProblem& problem, Scorer& scorer, const NoteLeaves& note_leaves) {
  const ScoringPlan& plan = problem.plan;
  const auto leaf_count = static_cast<u32>(problem.input.params.num_leaves);
  const double largest_value = std::min(std::ldexp(problem.input.leaf_size, -plan.score_exponent), 0x1p52);
  std::vector<u32> sets(problem.sets.size());
  std::iota(sets.begin(), sets.end(), 0);
  Draws draws(~problem.input.seed);
  std::vector<ScoredRound> rounds(problem.input.round_count);
  scorer.compute_gradients(0);
  for (u32 number = 0; number < rounds.size(); ++number) {
    ScoredRound& round = rounds[number];
    round.gradients = scorer.read_gradients();
    for (const u32 set : sets) {
      std::vector<u16>& leaves = round.leaves.emplace_back(problem.sets[set].row_count * plan.output_count);
      std::ranges::generate(leaves, [&] { return draws.below(leaf_count); });
      note_leaves(set, leaves);
    }
    if (plan.refits_leaves) round.percentiles = scorer.leaf_percentiles({&leaf_count, 1});
    round.values.assign(plan.output_count, std::vector<i64>(leaf_count));
    for (std::vector<i64>& tree : round.values) {
      std::ranges::generate(tree, [&] { return static_cast<i64>(draws.between(-largest_value, largest_value)); });
    }
    if (plan.shares_trees) round.sums = scorer.sum_outputs().sums;
    plan.linear != nullptr ? play_linear_leaves(plan, scorer, draws, round) : scorer.add_leaf_values(round.values);
    // The addition has a pass of its own in odd rounds, and shares the gradients' in even ones.
    if (number % 2 == 1) scorer.settle();
    scorer.compute_gradients(number + 1);
    round.metrics = scorer.evaluate(std::span(sets).subspan(problem.input.label_count > 1 ? 1 : 0));
    for (const u32 set : sets) round.scores.push_back(scorer.read_scores(set));
  }
  return rounds;
}

std::vector<ScoredRound> play_on_cpu(const ScoreProblem& problem) {
  cpu::Rows rows;
  for (const Dataset& data : problem.sets) rows.sets.emplace_back().data = data;
  cpu::StageClock clock;
  return play(problem, *cpu::make_scorer(rows, clock, problem.plan),
              [&](std::size_t set, const std::vector<u16>& leaves) {
                std::ranges::copy(leaves, rows.sets[set].leaves.begin());
              });
}

std::string first_difference(const std::vector<ScoredRound>& expected, const std::vector<ScoredRound>& found) {
  for (std::size_t round = 0; round < expected.size(); ++round) {
    const ScoredRound& a = expected[round];
    const ScoredRound& b = found.at(round);
    for (const auto& [name, where] : {std::pair{"gradients", difference(a.gradients, b.gradients)},
                                      {"percentiles", difference(a.percentiles, b.percentiles)},
                                      {"sums", difference(a.sums, b.sums)},
                                      {"scores", difference(a.scores, b.scores)},
                                      {"metrics", difference(a.metrics, b.metrics)}}) {
      if (!where.empty()) return fmt::format("round {}: {}{}", round, name, where);
    }
  }
  return {};
}

}  // namespace trainer::test
