#include "engine/boost/booster.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/boost/round_weights.h"
#include "engine/grow/linear_leaves.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

constexpr double kLargestLogarithm = 709;  // of a double

ScoringPlan plan_run_scoring(const TrainParams& params, const BoostingInput& problem) {
  ScoringPlan plan = plan_scoring(params, {.sets = problem.sets,
                                           .set_names = problem.set_names,
                                           .label_name = problem.schema->label,
                                           .more_labels = problem.schema->more_labels,
                                           .classes = problem.schema->classes,
                                           .earlier_scores = problem.earlier_scores,
                                           .team = problem.team});
  if (params.linear_tree) plan.linear = plan_linear_leaves(params, plan, *problem.schema, problem.sets);
  return plan;
}

}  // namespace

Booster::Booster(Backend& backend, TrainParams params, const BoostingInput& problem)
    : backend_(backend),
      params_(std::move(params)),
      problem_(problem),
      scoring_(plan_run_scoring(params_, problem)),
      growth_(plan_growth(params_, scoring_, *problem.schema, scoring_.row_count)),
      fitter_(params_, scoring_, growth_, *problem.sets.front().layout) {
  for (const u32 feature : problem.unused_features) growth_.features.at(feature).groups = 0;
  for (u32 set = 1; set < problem.sets.size() && !scoring_.metrics.empty(); ++set) {
    evaluated_sets_.push_back(set);
    for (const Metric& metric : scoring_.metrics) state_.history.push_back({problem.set_names[set], metric.name, {}});
  }
  if (watched_curve() != nullptr) stopping_ = EarlyStopping(params_, scoring_.metrics.front().higher_is_better());
  start_backend();
}

void Booster::start_backend() {
  grower_.reset();
  scorer_.reset();
  scorer_ = backend_.make_scorer(scoring_);
  grower_ = backend_.make_grower(growth_);
  applied_weights_.clear();
  has_gradients_ = false;
}

void Booster::start_from_average(bool wanted) {
  grower_.reset();
  scorer_.reset();
  params_.boost_from_average = wanted;
  scoring_ = plan_run_scoring(params_, problem_);
  growth_.rules = plan_growth(params_, scoring_, *problem_.schema, scoring_.row_count).rules;
  fitter_ = LeafFitter(params_, scoring_, growth_, *problem_.sets.front().layout);
  start_backend();
}

const Curve* Booster::watched_curve() const {
  if (problem_.watched_set == 0 || state_.history.empty()) return nullptr;
  return &state_.history[(problem_.watched_set - 1) * scoring_.metrics.size()];
}

bool Booster::finished() const { return std::ssize(state_.rounds) >= params_.num_iterations || stopping_.stopped(); }

void Booster::restore(BoostState state) {
  const auto fits = [&](const FittedTree& tree) { return has_linear_leaves_for(tree, scoring_); };
  if (!std::ranges::all_of(state.rounds, [&](const Round& round) { return std::ranges::all_of(round, fits); }))
    fail(Fault::kData, "the checkpoint is damaged (its linear leaves do not fit the data)");
  state_ = std::move(state);
  const u32 kept = min<u32>(round_count(), params_.num_iterations);
  state_.rounds.resize(kept);
  for (Curve& curve : state_.history) curve.values.resize(kept);
  for (u32 round = 0; round < kept; ++round) observe(round);
  replay(kept);
}

void Booster::add_round() {
  start_round();
  finish_round();
}

void Booster::start_round() {
  // A continued model's rounds count too, or its draws would be made again.
  const auto number =
      static_cast<u32>(round_count() + (problem_.earlier_model == nullptr ? 0 : problem_.earlier_model->round_count()));
  const std::vector<u32> dropped = dropped_rounds(params_, weights_);
  add_round_weight(params_, dropped, weights_);
  applied_weights_.push_back(weights_.back());

  for (const u32 earlier : dropped) reweight(earlier, 0);
  if (!has_gradients_) scorer_->compute_gradients(number);
  started_ = grow_round(number);
  add_to_scores(started_, 0, weights_.back());
  for (const u32 earlier : dropped) reweight(earlier, weights_[earlier]);

  // Asked for now, the next gradients share a pass over the rows with the addition.
  has_gradients_ = params_.boosting != Boosting::kDart && std::ssize(weights_) < params_.num_iterations;
  backend_.hold_work();
  if (has_gradients_) scorer_->compute_gradients(number + 1);
  if (!evaluated_sets_.empty() && !std::ranges::all_of(scoring_.metrics, &Metric::on_host))
    scorer_->begin_evaluation(evaluated_sets_);
  if (has_gradients_) grower_->begin(number + 1);
}

void Booster::finish_round() {
  backend_.release_work();
  record(std::move(started_), evaluate_round(*scorer_, scoring_, evaluated_sets_));
}

Round Booster::grow_round(u32 number) {
  std::vector<GrownTree> grown = grower_->grow(number);
  if (scoring_.shares_trees) return fitter_.fit_shared(std::move(grown.front()), scorer_->sum_outputs());
  LeafValues percentiles(grown.size());
  if (scoring_.refits_leaves) {
    std::vector<u32> leaf_counts(grown.size());
    for (std::size_t tree = 0; tree < grown.size(); ++tree) leaf_counts[tree] = grown[tree].leaves.size();
    percentiles = scorer_->leaf_percentiles(leaf_counts);
  }
  Round round(grown.size());
  for (std::size_t tree = 0; tree < grown.size(); ++tree) {
    round[tree] = fitter_.fit(std::move(grown[tree]), percentiles[tree], tree);
  }
  if (params_.linear_tree) fit_linear_leaves(round, *scorer_, scoring_, *problem_.schema, params_.linear_lambda);
  return round;
}

// The Grower must have noted the rows' leaves in `round`. Whole steps are subtracted, so no rounding error builds up.
void Booster::add_to_scores(const Round& round, double old_weight, double new_weight) {
  if (params_.linear_tree) {
    for (const double weight : {-old_weight, new_weight}) {
      if (weight != 0) scorer_->add_linear_values(linear_values(round, weight, scoring_));
    }
    return;
  }
  LeafValues values(round.size());
  for (std::size_t tree = 0; tree < round.size(); ++tree) {
    values[tree] = leaf_steps(round[tree], new_weight);
    if (old_weight == 0) continue;
    const std::vector<i64> old_values = leaf_steps(round[tree], old_weight);
    for (std::size_t leaf = 0; leaf < old_values.size(); ++leaf) values[tree][leaf] -= old_values[leaf];
  }
  scorer_->add_leaf_values(values);
}

void Booster::reweight(u32 round, double weight) {
  std::vector<BinnedTree> trees;
  for (u32 tree = 0; tree < growth_.tree_count; ++tree) trees.push_back(state_.rounds[round][tree].branches);
  scorer_->settle();
  grower_->place_rows(trees);
  add_to_scores(state_.rounds[round], std::exchange(applied_weights_[round], weight), weight);
}

// Brings the scores to those of the first `round_count` rounds, touching only rounds whose weight changes.
void Booster::replay(u32 round_count) {
  // A mean cannot be taken back.
  if (params_.boosting == Boosting::kForest && round_count < applied_weights_.size()) start_backend();
  weights_ = round_weights(params_, round_count);
  applied_weights_.resize(max(applied_weights_.size(), weights_.size()));
  for (u32 round = 0; round < applied_weights_.size(); ++round) {
    const double weight = round < round_count ? weights_[round] : 0;
    if (weight != applied_weights_[round]) reweight(round, weight);
  }
}

void Booster::record(Round round, const std::vector<std::vector<double>>& metrics) {
  state_.rounds.push_back(std::move(round));
  auto curve = state_.history.begin();
  for (const std::vector<double>& set : metrics) {
    for (const double value : set) (curve++)->values.push_back(value);
  }
  observe(round_count() - 1);
}

void Booster::observe(u32 round) {
  const Curve* curve = watched_curve();
  stopping_.observe(curve == nullptr ? 0 : scoring_.metrics.front().compared(curve->values[round]));
}

Model Booster::model(u32 round_count) const {
  Model model;
  if (problem_.earlier_model != nullptr) {
    model = *problem_.earlier_model;
    model.decision = {};  // these two were made for other scores
    model.reference = {};
  } else {
    model.transform = scoring_.transform();
    model.quantiles = scoring_.quantiles;
    model.sigmoid_slope = scoring_.sigmoid_slope;
    model.output_count = scoring_.output_count;
    model.average = params_.boosting == Boosting::kForest;
    model.base_scores = scoring_.base_scores;
  }
  model.schema = *problem_.schema;
  model.objective = scoring_.objective->name;

  const std::vector<double> weights = round_weights(params_, round_count);
  const std::size_t first = model.trees.size();
  model.trees.resize(first + std::size_t{round_count} * scoring_.output_count);
  parallel_for(round_count, [&](std::size_t round) {
    for (u32 output = 0; output < scoring_.output_count; ++output) {
      model.trees[first + round * scoring_.output_count + output] = model_tree(
          state_.rounds[round], output, weights[round], scoring_.steps_of(output).exponent, *problem_.schema);
    }
  });
  return model;
}

void Booster::check_scores(u32 round_count) {
  const i64 limit = scoring_.sane_score_limit;
  const bool overflows = scoring_.objective->transform == Transform::kExp;
  const i64 highest = overflows ? static_cast<i64>(std::ldexp(kLargestLogarithm, -scoring_.score_exponent)) : limit;
  // Scores are read only if the start and each round's largest leaf could add up to that.
  const std::vector<double> weights = round_weights(params_, round_count);
  const std::vector<i64>& by_row = scoring_.setup->sets.front().start_scores;
  const std::vector<i64>& starts = by_row.empty() ? scoring_.setup->start_scores : by_row;
  bool has_cut_leaf = false;
  auto reach = static_cast<double>(magnitude(std::ranges::max(starts, {}, [](i64 start) { return magnitude(start); })));
  for (u32 round = 0; round < round_count; ++round) {
    double largest = 0;
    for (const FittedTree& tree : state_.rounds[round]) {
      for (const FittedLeaf& leaf : tree.leaves) largest = max(largest, std::abs(leaf.output));
    }
    has_cut_leaf = has_cut_leaf || largest * weights[round] > static_cast<double>(kScoreLimit);
    reach += largest * weights[round] + 1;
  }
  if (reach < static_cast<double>(highest) && !params_.linear_tree) return;
  replay(round_count);
  const std::vector<i64> scores = scorer_->read_scores(0);
  const auto count = std::ranges::count_if(scores, [&](i64 score) { return score >= highest || score <= -limit; });
  if (count == 0 && !has_cut_leaf) return;
  fail(Fault::kData, "training has diverged: the raw scores of training rows are out of range; {}",
       params_.learning_rate > 1 ? "lower learning_rate" : "look for wild labels, offsets or weights");
}

std::vector<std::vector<double>> Booster::final_scores(u32 round_count) {
  std::vector<std::vector<double>> scores(problem_.sets.size());
  if (scores.size() > 1) replay(round_count);
  for (u32 set = 1; set < scores.size(); ++set) scores[set] = raw_scores(scoring_, scorer_->read_scores(set));
  return scores;
}

}  // namespace trainer
