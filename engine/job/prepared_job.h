// What train, cv and tune all start with: the config's data, read and binned, and its objective settled.
#pragma once

#include <optional>
#include <span>

#include "engine/job/earlier_model.h"
#include "engine/job/runner.h"

namespace trainer {

struct PreparedJob {
  Config config;  // with train.objective set
  JobSets loaded;
  std::optional<EarlierModel> earlier;
};

struct Preparation {
  bool resumes = false;  // then a retry starts from the same earlier model, though the first try has replaced its file
  std::vector<SideScorer*> side_scorers = {};
  bool keeps_tables = false;  // as in a LoadRequest; every rank then reads all the rows
};

// Tells `runner` the size of the job, which trains `run_count` models, as early as it can.
PreparedJob prepare_job(Config config, Runner& runner, int run_count, const Preparation& preparation = {});

BinOptions bin_options(const TrainParams& params);

// Writes the training set as a binned dataset file. The bins need not fit in memory.
void write_binned_data(Config config, const std::string& path);

// `job` must outlive the result. No set is watched.
BoostingInput make_problem(const PreparedJob& job, const NamedSet& train, std::span<const NamedSet> others);

// The place in a problem made of job.loaded of train.early_stopping_set, or of the first validation set, or 0.
u32 watched_set(const PreparedJob& job);

}  // namespace trainer
