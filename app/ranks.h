// This process as one of several MPI ranks.
#pragma once

#include <string_view>

#include "engine/job/train.h"

namespace trainer {

// Does nothing unless the process was launched as one. Only the leader logs from then on. Of the commands that train,
// those that cannot use ranks refuse them.
void join_ranks(std::string_view command);

// Null unless it has joined.
cluster::Ranks* joined_ranks();

}  // namespace trainer
