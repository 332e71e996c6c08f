// A whole training job: reads the config's data, opens its device and boosts. Writes only the checkpoint.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "engine/backend/cluster/ranks.h"
#include "engine/boost/backend.h"
#include "engine/boost/history.h"
#include "engine/dataset/load.h"
#include "engine/model/model.h"
#include "engine/params/train_params.h"

namespace trainer {

struct Config;

struct TrainOptions {
  bool resume = false;
  bool profile = false;
  cluster::Ranks* ranks = nullptr;  // if the job has several
  // Optional; called before boosting, with the objective inferred.
  std::function<void(const JobSets&, const TrainParams&)> on_loaded;
  ProgressCallback on_round;  // optional; called on the caller's thread after every round
};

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
  std::vector<ScoredSet> scored;
  int iterations = 0;
  int best_iteration = 0;
  int resumed_from = 0;
  std::string device;
  int device_count = 1;
  int rank_count = 1;
  cluster::Traffic traffic;  // the leader's, during the rounds
  bool streamed = false;
  u64 peak_device_bytes = 0;
  double bandwidth = 0;  // of the device, in bytes per second; measured only for a profile
  std::vector<StageCost> profile;
  Seconds seconds;
};

// On a rank that does not lead, the result is of no use.
// SIGINT or SIGTERM during boosting saves a checkpoint and throws Interrupted (engine/job/signals.h).
TrainResult run_training(const Config& config, const TrainOptions& options);

}  // namespace trainer
