// What a training run made and measured.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/stage_cost.h"
#include "engine/dataset/named_set.h"
#include "engine/model/model.h"
#include "engine/objective/history.h"
#include "engine/params/train_params.h"
#include "engine/report/choices.h"

namespace trainer {

struct SetSize {
  std::string name;
  std::size_t row_count = 0;
};

// A validation or test set under the trained model, for final metrics, gates and reports.
struct ScoredSet {
  NamedSet table;              // with a slice for each column that a gate is checked by
  std::vector<double> scores;  // [row][class], raw, with any init_score
};

struct Seconds {
  double read = 0;
  double bin = 0;
  double boost = 0;
};

struct TrainResult {
  Model model;
  TrainParams params;  // with the objective inferred
  NamedSet train;
  std::vector<SetSize> sets;   // "train", the validation sets, then "test"
  std::vector<Curve> history;  // every metric on every set but "train"; values[best_iteration - 1] are the model's
  std::vector<Curve> training_curves;  // only for the HTML report
  std::vector<ScoredSet> scored;
  // With a preset, bags, a refit or derived features. The history and its rounds are then those of one member's first
  // fit.
  std::optional<Choices> choices;
  int iterations = 0;
  int best_iteration = 0;
  int resumed_from = 0;
  std::string device;
  int device_count = 1;
  int rank_count = 1;
  u64 exchange_count = 0;  // these two are the leader's, during the rounds
  u64 sent_bytes = 0;
  bool streamed = false;
  u64 peak_device_bytes = 0;
  double bandwidth = 0;  // of the device, in bytes per second; measured only for a profile
  std::vector<StageCost> profile;
  Seconds seconds;
};

// The time, bytes moved and share of bandwidth of each stage.
std::string profile_table(const TrainResult& result);

}  // namespace trainer
