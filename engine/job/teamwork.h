// What the ranks of a training job tell each other before and after it. A job without ranks is a team of one.
#pragma once

#include "engine/job/train.h"

namespace trainer {

class Runner;

// Before reading any data: fails unless every rank was asked for the same job.
void require_same_job(const Config& config, const TrainOptions& options, const Division& division);

// After the last round: gives the leader every rank's warnings, and sets what the result says of the devices.
void describe_devices(const Runner& runner, TrainResult& result);

// The backend's profile, and what `ranks`, if any, have sent since their traffic was last taken.
void describe_work(Runner& runner, cluster::Ranks* ranks, TrainResult& result);

}  // namespace trainer
