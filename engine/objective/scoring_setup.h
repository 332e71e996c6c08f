// A ScoringPlan's labels, weights and rules in the integer forms that both Scorers compute with.
#pragma once

#include <span>
#include <vector>

#include "engine/objective/recipe.h"
#include "engine/objective/scorer.h"
#include "shaders/common/losses.h"
#include "shaders/common/objectives/rules.h"
#include "shaders/common/sampling.h"

namespace trainer {

struct SetSetup {
  Dataset data;
  u32 label_form = kLabelSteps;
  // One of these two holds the labels.
  std::vector<u8> byte_labels;
  std::vector<i64> labels;
  std::vector<i64> start_scores;  // [output][row]; if empty, ScoringSetup::start_scores hold for every row

  [[nodiscard]] i64 label(std::size_t row) const { return labels.empty() ? byte_labels[row] : labels[row]; }
};

struct Goss {
  u32 first_round = kNone;  // earlier rounds see every row; kNone: all do
  u32 threshold_share = 0;  // Q32: the percentile of importance from which rows always stay
  u32 minor_bound = 0;      // as in a Bag
  u32 amplifier = 0;        // stored
};

struct Sampling {
  u64 seed = 0;
  u32 period = 1;  // rounds that share a bag
  u32 negative_bound = kKeepAll;
  u32 positive_bound = kKeepAll;
  Goss goss;

  [[nodiscard]] Bag bag(u32 round) const {
    return {draw_key(seed, kDrawBagging, round / period), negative_bound, positive_bound};
  }
  [[nodiscard]] bool uses_goss(u32 round) const { return round >= goss.first_round; }
  [[nodiscard]] Bag goss_bag(u32 round) const {
    return {draw_key(seed, kDrawGoss, round), goss.minor_bound, goss.minor_bound};
  }
};

struct RankingSetup {
  std::vector<u32> grades;     // [row]: Ranked::gain for pairs, or list_gain's grade for lists
  std::vector<u32> discounts;  // [place], Q32; pairs only
  u32 truncation = 0;
  u64 seed = 0;

  [[nodiscard]] u64 key(u32 round) const { return draw_key(seed, kDrawObjective, round); }
};

struct ScoringSetup {
  u32 code = 0;  // objective_code
  Shape shape = Shape::kPointwise;
  ObjectiveRules rules{};
  std::vector<ObjectiveRules> output_rules;  // [output]: `rules` with each quantile's own constants
  LossRules loss_rules{};                    // less each metric's parameter and shift
  u32 max_leaves = 0;
  bool by_class = false;  // each output has a class of its own
  bool by_label = false;  // or a label of its own, and the training labels are [output][row]
  bool averaged = false;  // random forest mode
  std::vector<SetSetup> sets;
  std::vector<i64> start_scores;         // [output]
  std::vector<ScoringPlan> label_plans;  // by_label: each label's own, less its training rows

  // The rest is of the training set.
  i64 typical_score = 0;  // the best constant score of the first output
  i64 least_label = 0;
  i64 greatest_label = 0;
  std::vector<u32> weights;           // optional; stored values [output * weight_stride + row], class weights included
  std::size_t weight_stride = 0;      // 0 if every output has the same weights
  std::vector<u32> refit_shares;      // [output], Q32: the leaves' percentile
  std::vector<u32> refit_weights;     // optional; [row], for selection_weight
  std::vector<double> period_events;  // cox: [period], the weight of its events
  std::vector<u32> projection_factors;  // shared trees: [output], stored and positive
  u64 projection_seed = 0;
  Sampling sampling;
  RankingSetup ranking;
};

// The parts of plan_scoring.
Sampling plan_sampling(const TrainParams& params, const Objective& objective);
RankingSetup plan_ranking(const TrainParams& params, Shape shape, const Dataset& train, Team& team);
ScoringPlan plan_one_label(const TrainParams& params, const ScoringRequest& request);

// The factors with the signs that the round's draws give them.
std::vector<u32> signed_projection(const ScoringSetup& setup, u32 round);

// Each row's query.
std::vector<u32> queries_of_rows(std::span<const u32> group_starts);

}  // namespace trainer
