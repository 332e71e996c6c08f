// Grows trees over the rows of a team. Each member moves and sums its own rows in its Shard; every choice follows
// from sums over all rows, so all members make the same ones, and get the tree that one backend would.
#pragma once

#include <memory>

#include "engine/backend/cluster/tuning.h"
#include "engine/backend/cpu/stage_clock.h"
#include "engine/base/team.h"
#include "engine/dataset/dataset.h"
#include "engine/grow/shard.h"

namespace trainer::cluster {

// Only Grower::grow needs the other members. `layout` is that of the shard's training rows. The first three must
// outlive the grower.
std::unique_ptr<Grower> make_grower(Team& team, const Layout& layout, cpu::StageClock& clock,
                                    std::unique_ptr<Shard> shard, const GrowthPlan& plan,
                                    const TeamTuning& tuning = {});

}  // namespace trainer::cluster
