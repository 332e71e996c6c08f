// The half of a backend that turns scores into gradients and metrics.
//
// Scores and leaf values are integers that count *steps* of 2^ScoringPlan::score_exponent. Scores saturate at
// kScoreLimit steps, so leaf values and their sums are exact in a double.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/team.h"
#include "engine/dataset/dataset.h"
#include "engine/objective/metrics/metric.h"
#include "shaders/common/gradient.h"
#include "shaders/common/score.h"

namespace trainer {

struct ScoringSetup;  // engine/objective/scoring_setup.h
struct LinearSetup;   // these two in engine/objective/linear_setup.h
struct LinearSums;

struct ScoringRequest {
  std::span<const Dataset> sets;                  // those the backend loaded; the first trains
  std::span<const std::string> set_names;         // for messages; optional
  std::string label_name;                         // likewise
  std::span<const std::string> more_labels = {};  // these two as in the schema
  std::span<const std::string> classes;
  // To continue a model: its raw scores [set][row][class], without the init_score column.
  std::span<const std::vector<double>> earlier_scores;
  Team* team = &Team::alone();  // each member has some of the training rows, and at least one
};

// Under a log link, a row's gradient is A - B and its hessian rising * A + falling * B, where A grows with the score
// and B shrinks. The best step for a leaf is then the logarithm of its B over its A.
struct LogLink {
  double rising = 0;  // 0: the objective has no such form
  double falling = 0;
  double event = 0;  // what one small label above 0 adds to B; 0 where every row is such an event
};

// Where an output's scores count from, and in what steps.
struct ScoreSteps {
  double centre = 0;
  i32 exponent = 0;
};

// An *output* is a score that every row has: one for each class, label or quantile.
struct ScoringPlan {
  const Objective* objective = nullptr;
  std::vector<Metric> metrics;
  DecisionOptions decision;
  std::vector<double> quantiles;  // as in a Model
  u32 output_count = 1;
  bool shares_trees = false;    // a round grows one tree, whose leaves have a value for each output
  u64 row_count = 0;            // training rows, over the whole team
  Team* team = &Team::alone();  // percentiles, GOSS's among them, are over the training rows of all its members

  // For the model. Base scores are zero with earlier_scores or boost_from_average off.
  std::vector<double> base_scores;  // [output]
  double sigmoid_slope = 1;

  // A leaf value is its steps * 2^score_exponent. A true gradient, weight included, is the stored one
  // * 2^gradient_exponent, and likewise a hessian.
  double centre = 0;  // the raw score of 0 steps
  i32 score_exponent = 0;
  std::vector<ScoreSteps> label_steps;  // with several labels, each one's own; the two above are the first's
  i32 gradient_exponent = 0;
  i32 hessian_exponent = 0;
  bool constant_hessian = false;  // over the rows in the bag
  bool refits_leaves = false;     // leaf values come from Scorer::leaf_percentiles, not from the sums
  // A typical and a light row's true hessian, as far as the units of labels and weights set them.
  double typical_hessian = 1;
  double light_hessian = 1;
  double prior_hessian = 0;     // true; the objective's own addition to lambda_l2
  bool uneven_weights = false;  // some rows weigh hundreds of times more than others
  LogLink log_link;
  i64 sane_score_limit = kScoreLimit;  // a training score this far from 0 steps means that the run has diverged

  std::shared_ptr<const ScoringSetup> setup;  // for the Scorers
  std::shared_ptr<const LinearSetup> linear;  // likewise, if leaves are linear

  [[nodiscard]] u32 trees_per_round() const { return shares_trees ? 1 : output_count; }
  [[nodiscard]] ScoreSteps steps_of(std::size_t output) const {
    return label_steps.empty() ? ScoreSteps{centre, score_exponent} : label_steps[output];
  }
  [[nodiscard]] Transform transform() const {
    return quantiles.size() > 1 ? Transform::kAscending : objective->transform;
  }
};

// Checks the labels, the metrics and the objective's parameters. params.objective must be set.
ScoringPlan plan_scoring(const TrainParams& params, const ScoringRequest& request);

// [output][leaf], in steps, each within kScoreLimit.
using LeafValues = std::vector<std::vector<i64>>;

// The wide sums of every output's own gradients over the leaves of a shared tree.
struct OutputSums {
  std::vector<Shifts> wide;  // [output]
  std::vector<i64> sums;     // [output][ScoringSetup::max_leaves][gradient, hessian]
};

// Scores start at the plan's base scores. Only the calls that return something wait for the device.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // Writes the backend's gradients, with rows sampled as the parameters say, and their largest magnitudes.
  // With boosting = "rf" they are always those of the starting scores.
  virtual void compute_gradients(u32 round) = 0;

  // After Grower::grow: for each leaf, the objective's percentile of label - score over its rows in the bag.
  // The learning rate is not applied.
  virtual LeafValues leaf_percentiles(std::span<const u32> leaf_counts) = 0;

  // With shared trees the backend's first gradients are those of shaders/common/projection.h, and the Grower grows that
  // one tree. This follows Grower::grow, and is over the whole team.
  virtual OutputSums sum_outputs() = 0;

  // Adds to each row of each set the value of the leaf that the Grower last noted for it. With boosting = "rf"
  // scores follow the mean of all calls so far instead of their sum.
  virtual void add_leaf_values(const LeafValues& values) = 0;

  // For linear leaves, after Grower::grow: the normal equations in the features `terms` [output][leaf][width].
  virtual LinearSums sum_linear_terms(std::span<const u32> terms) = 0;
  // In place of add_leaf_values; `values` is [output][leaf][value_words]. Both have ScoringSetup::max_leaves leaves.
  // Unless settle() has come since sum_linear_terms, each leaf must have some of those terms, in their order.
  virtual void add_linear_values(std::span<const i64> values) = 0;

  // An addition may be put off so as to share a pass with the next gradients. This completes it, and must
  // come between add_leaf_values and Grower::place_rows. Every other call here settles by itself.
  virtual void settle() = 0;

  // A hint that evaluate(sets) comes before the scores next change: a device may begin.
  virtual void begin_evaluation(std::span<const u32> /*sets*/) {}
  // The plan's metrics [set][metric] on the given sets, less those on the host, with one wait; NaN where undefined.
  virtual std::vector<std::vector<double>> evaluate(std::span<const u32> sets) = 0;

  // [output][row]. raw_scores turns these into a model's terms.
  virtual std::vector<i64> read_scores(u32 set) = 0;
  // [output][row], then the largest magnitudes [tree].
  virtual std::vector<GradientPair> read_gradients() = 0;
};

// All the plan's metrics [set][metric]. Host metrics that depend on a decision get one fitted on the first of `sets`.
std::vector<std::vector<double>> evaluate_round(Scorer& scorer, const ScoringPlan& plan, std::span<const u32> sets);

// From Scorer::read_scores to raw scores [row][class], init_score included, as compute_metric takes them.
std::vector<double> raw_scores(const ScoringPlan& plan, std::span<const i64> scores);

}  // namespace trainer
