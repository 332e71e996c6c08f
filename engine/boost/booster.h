// The one boosting loop. A round is: gradients, trees, outputs on the host, scores, metrics.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/boost/backend.h"
#include "engine/boost/early_stopping.h"
#include "engine/grow/leaf_fitter.h"
#include "engine/model/model.h"
#include "engine/objective/history.h"

namespace trainer {

// What a run learns from. Everything that it points to must outlive the run.
struct BoostingInput {
  const Schema* schema = nullptr;
  std::vector<Dataset> sets;  // the first trains
  std::vector<std::string> set_names;
  u32 watched_set = 0;               // the one that steers early stopping; 0: none
  std::vector<u32> unused_features;  // never split on

  // A model to continue, and its raw scores [set][row][class].
  const Model* earlier_model = nullptr;
  std::vector<std::vector<double>> earlier_scores;

  Team* team = &Team::alone();  // its other members have the rest of the training rows
};

// All that a run has made. Scores, weights and the stopping state follow from it.
struct BoostState {
  std::vector<Round> rounds;
  std::vector<Curve> history;  // [set][metric], without the training set
};

class Booster {
 public:
  // `backend` must have loaded problem.sets.
  Booster(Backend& backend, TrainParams params, const BoostingInput& problem);

  // Before the first round: plans the run again with this boost_from_average.
  void start_from_average(bool wanted);
  // In place of the first rounds: takes over the state of a run on the same problem, up to num_iterations.
  void restore(BoostState state);

  [[nodiscard]] bool finished() const;
  // If this throws, state() is still that of the rounds before.
  void add_round();
  // The same in two halves. Runs on sibling backends share their waves if all start a round before any finishes it.
  void start_round();
  void finish_round();

  [[nodiscard]] const BoostState& state() const { return state_; }
  [[nodiscard]] u32 round_count() const { return static_cast<u32>(state_.rounds.size()); }
  [[nodiscard]] u32 best_round() const { return stopping_.best_round(); }
  [[nodiscard]] const BoostingInput& problem() const { return problem_; }
  [[nodiscard]] const ScoringPlan& scoring() const { return scoring_; }
  [[nodiscard]] const GrowthPlan& growth() const { return growth_; }
  // The first metric on the watched set; null if there is none.
  [[nodiscard]] const Curve* watched_curve() const;

  // The model as it stood after `round_count` rounds, without its parameters.
  [[nodiscard]] Model model(u32 round_count) const;
  // That model's raw scores [set][row][class], with none for the training set. No round may be added afterwards.
  std::vector<std::vector<double>> final_scores(u32 round_count);
  // A kData fault if that model's scores have left their range, or its predictions overflow, on this member's
  // training rows. No round may be added afterwards either.
  void check_scores(u32 round_count);

 private:
  void start_backend();
  Round grow_round(u32 number);
  void add_to_scores(const Round& round, double old_weight, double new_weight);
  void reweight(u32 round, double weight);
  void replay(u32 round_count);
  void record(Round round, const std::vector<std::vector<double>>& metrics);
  void observe(u32 round);

  Backend& backend_;
  TrainParams params_;
  const BoostingInput& problem_;
  ScoringPlan scoring_;
  GrowthPlan growth_;
  LeafFitter fitter_;
  std::vector<u32> evaluated_sets_;
  std::unique_ptr<Scorer> scorer_;
  std::unique_ptr<Grower> grower_;

  BoostState state_;
  Round started_;
  EarlyStopping stopping_;
  std::vector<double> weights_;          // by round
  std::vector<double> applied_weights_;  // those in the scores now, which differ while DART has rounds dropped
  bool has_gradients_ = false;           // for the next round
};

}  // namespace trainer
