// Makes the scorers and shards of several devices, each with a thread of its own, look like one.
#pragma once

#include <memory>
#include <vector>

#include "engine/backend/cluster/threads.h"
#include "engine/grow/shard.h"
#include "engine/objective/scorer.h"

namespace trainer::cluster {

// The plan of the member of `team` that has these training rows. Only the leader's keeps the other sets.
ScoringPlan slice_plan(const ScoringPlan& plan, std::size_t first, std::size_t end, Team& team);

// Both take one for each of the threads, which must outlive the result. The scorer has no metrics of the training set.
std::unique_ptr<Scorer> join_scorers(Threads& threads, std::vector<std::unique_ptr<Scorer>> scorers, u32 tree_count);
std::unique_ptr<Shard> join_shards(Threads& threads, std::vector<std::unique_ptr<Shard>> shards);

}  // namespace trainer::cluster
