// The job of a config with a preset, bags, a refit or derived features: many fits, and one model at the end.
#pragma once

#include <vector>

#include "engine/job/ensemble/fitter.h"
#include "engine/job/train.h"

namespace trainer {

struct Ensemble {
  Model model;  // without a decision
  Choices choices;
  // These three are of the weightiest member's first fit.
  std::vector<Curve> history;
  u32 round_count = 0;
  u32 best_round = 0;

  // Raw, [row][output]. No tree behind a score was grown on its row, so the first two are from before any refit.
  std::vector<double> judged_scores;
  std::vector<std::vector<double>> validation_scores;
  std::vector<std::vector<double>> test_scores;
};

Ensemble fit_ensemble(Fitter& fitter);

// For prepare_job: about how many runs the job has side by side.
int ensemble_run_count(const TrainParams& params);

// What run_training does with such a config.
TrainResult train_ensemble(const Config& config, const TrainOptions& options);

}  // namespace trainer
