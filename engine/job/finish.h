// What a model gets after its last tree: its decision, and the reference that drift is measured against.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/boost/booster.h"
#include "engine/config/config.h"
#include "engine/dataset/load.h"
#include "engine/report/training.h"

namespace trainer {

// Of the training rows of a whole team, and the same however they are divided.
struct TrainingSample {
  std::vector<std::string> names;  // of the features
  std::vector<std::vector<u32>> bin_counts;
  u32 rows_per_group = 1;
  std::vector<double> values;  // [row][feature], of a few rows
  std::vector<double> init_scores;
};

// Every member of the team must call it.
TrainingSample sample_training(const JobSets& data, Team& team);

// Rows that the trees were not grown on: a validation set, or all rows as their own folds scored them.
struct HeldOut {
  std::string place;               // for messages, such as "the set valid"
  std::span<const double> scores;  // [row][output], raw, with any init_score
  std::span<const double> labels;
  std::span<const double> weights;
};

HeldOut held_out_rows(const ScoredSet& set);

// Before boosting: refuses a [decision] that these held-out rows can never meet, and gates that need one which is not
// asked for. `held_out` is null if there are none.
void check_decision_ahead(const Config& config, const Schema& schema, const NamedSet* held_out);

// Fits options to `held_out`, and counts its predictions; without it, those of the sample.
void finish_model(Model& model, const DecisionOptions& options, const TrainingSample& sample,
                  const std::optional<HeldOut>& held_out);

// Each metric on a sample of the training rows, for the report. Values are NaN but for a few dozen rounds.
std::vector<Curve> training_curves(const Booster& booster, const TrainParams& params);

}  // namespace trainer
