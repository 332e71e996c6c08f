// Backends that train over the rows of a team, and give the bytes of one backend that has them all.
#pragma once

#include <memory>
#include <vector>

#include "engine/base/team.h"
#include "engine/boost/backend.h"

namespace trainer::cluster {

// One member's backend, which loads only that member's rows. Its plans must be made over `team`, which must
// outlive it.
std::unique_ptr<Backend> join_team(std::unique_ptr<Backend> backend, Team& team, bool profile);

// Several Vulkan backends of this process as one. Each mirrors its own rows of one plan's labels, weights and scores.
// They divide the training rows by `shares`, and the first also takes the other sets.
std::unique_ptr<Backend> join_devices(std::vector<std::unique_ptr<Backend>> backends, std::vector<double> shares,
                                      bool profile);

// Such as "2 x NVIDIA H100 (vulkan), 8 threads (cpu)".
std::string list_names(const std::vector<std::string>& names);

}  // namespace trainer::cluster
