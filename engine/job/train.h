// A whole training job: reads the config's data, opens its device and boosts. Writes only the checkpoint.
#pragma once

#include <functional>

#include "engine/backend/cluster/ranks.h"
#include "engine/dataset/load.h"
#include "engine/report/training.h"

namespace trainer {

struct Config;

struct TrainOptions {
  bool resume = false;
  bool profile = false;
  cluster::Ranks* ranks = nullptr;        // if the job has several
  std::vector<SideScorer*> side_scorers;  // they fill the sets' side_scores
  // Optional; called before boosting, with the objective inferred.
  std::function<void(const JobSets&, const TrainParams&)> on_loaded;
  ProgressCallback on_round;  // optional; called after every round, on any thread but never on two at once
};

// On a rank that does not lead, the result is of no use.
// A stop request during boosting saves a checkpoint and throws Stopped (engine/base/stop.h).
TrainResult run_training(const Config& config, const TrainOptions& options);

}  // namespace trainer
