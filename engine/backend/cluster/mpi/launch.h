// What the environment tells of the launcher that started this process.
#pragma once

#include <optional>
#include <string>

namespace trainer::cluster {

struct Launch {
  // How its processes find each other.
  enum class Protocol { kNone, kPmi, kPmix };

  Protocol protocol = Protocol::kNone;
  int count = 0;     // of processes; 0 if only MPI can tell
  std::string sign;  // the variable that shows all this, such as "PMI_SIZE=4"
};

// Nothing if this process was started alone, or TRAINER_ALONE=1 says to act so.
std::optional<Launch> find_launch();

}  // namespace trainer::cluster
