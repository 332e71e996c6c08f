// This process as one of several MPI ranks.
#pragma once

#include "engine/job/train.h"

namespace trainer {

// Does nothing unless the process was launched as one. Only the leader logs from then on.
void join_ranks();

// Null unless it has joined.
cluster::Ranks* joined_ranks();

}  // namespace trainer
