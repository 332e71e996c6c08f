// How many cores this process may keep busy.
#pragma once

#include <string>

namespace trainer {

// The cores of its affinity mask, or fewer under a CPU quota.
int usable_cores();

// The least quota, in cores and rounded up, of the process's cgroup and those above it; 0 where there is none.
// `root` is the folder that holds proc/ and sys/.
int quota_cores(const std::string& root);

}  // namespace trainer
