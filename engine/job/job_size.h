// What `backend = "auto"` knows of a job before it starts, and what it expects each backend to take.
#pragma once

#include "engine/dataset/load.h"
#include "engine/params/train_params.h"

namespace trainer {

struct JobSize {
  SizeEstimate table;
  const TrainParams* params = nullptr;
  int run_count = 1;  // folds, trials or other members
  u32 output_count = 1;
};

// By how much a GPU would finish the job before `thread_count` threads, its start-up included, but no compiling.
double seconds_saved_by_gpu(const JobSize& size, int thread_count);

}  // namespace trainer
