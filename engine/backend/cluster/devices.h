// Makes the scorers and shards of several devices, each with a thread of its own, look like one.
#pragma once

#include <memory>
#include <vector>

#include "engine/backend/cluster/threads.h"
#include "engine/grow/shard.h"
#include "engine/objective/scorer.h"

namespace trainer::cluster {

// Both take one for each of the threads, which must outlive the result. The scorer has no metrics of the training set.
std::unique_ptr<Scorer> join_scorers(Threads& threads, std::vector<std::unique_ptr<Scorer>> scorers);
std::unique_ptr<Shard> join_shards(Threads& threads, std::vector<std::unique_ptr<Shard>> shards);

}  // namespace trainer::cluster
